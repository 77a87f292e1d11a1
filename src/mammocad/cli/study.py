"""Commands for a table of features: study and predict."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from mammocad.cli.inputs import Spacing
from mammocad.cli.options import (
    Images,
    Jobs,
    OutputFile,
    OutputFolder,
    Scheduler,
    announce,
    as_flags,
    say,
)

commands = typer.Typer()


@commands.command()
def study(
    context: typer.Context,
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE", help="CSV, TSV, Excel, Parquet or LibOPF.", exists=True, dir_okay=False
        ),
    ],
    output: OutputFolder,
    label: Annotated[
        str, typer.Option(metavar="COL", help="The classes: a name, a position from 1, or 'last'.")
    ] = "label",
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The patients, or 'none'; found unasked.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class that scores rise with.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Leave out a column or pattern; repeatable."),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL", help="Use a column that was left out, or 'meta_*'; repeatable."
        ),
    ] = None,
    estimator: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODULE:NAME",
            help="Compare your own classifier, also FILE.py:NAME; repeatable.",
        ),
    ] = None,
    images: Annotated[
        Path | None,
        typer.Option(help="The table's images, for a review of the worst errors.", exists=True),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save this method, not the best one.")
    ] = None,
    folds: Annotated[int, typer.Option(help="Folds of the cross-validation.")] = 5,
    repeats: Annotated[
        int | None, typer.Option(help="Its repeats; by default fewer for larger tables.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the splits and the methods.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Evaluate both papers' methods and three baselines on a table.

    Writes report.html, scores.csv and model.skops.
    """
    from mammocad.jobs import helpers_importing

    is_shared = jobs is None and scheduler is None
    with helpers_importing("mammocad.evaluation.plan") if is_shared else nullcontext():
        from mammocad.workflows.study import study

        given = context.params
        given.update(exclude=exclude or (), include=include or ())
        given["estimators"] = given.pop("estimator") or ()
        scores = study(**given, echo=lambda line: typer.echo(as_flags(line)))
    typer.echo(as_flags("\n".join(["", *scores.attrs["summary"]])))
    typer.echo(f"Report: {output / 'report.html'}")
    if images is not None:
        typer.echo(f"The worst errors: {output / 'review.html'}")


@commands.command()
def predict(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A model file, *.skops.", exists=True, dir_okay=False),
    ],
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="Features, or a manifest.", exists=True)
    ],
    output: OutputFile,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class to score, if the model has none.")
    ] = None,
    images: Images = None,
    spacing: Spacing = None,
) -> None:
    """Classify a table's rows with a saved model, and give their probabilities."""
    from mammocad.workflows.predict import predict

    predictions = predict(model, table, output, positive=positive, images=images, spacing=spacing)
    for note in predictions.attrs["notes"]:
        say(f"Note: {note}")
    scored = predictions.attrs["positive"]
    scored = "the predicted class" if scored is None else f"class {scored!r}"
    announce(f"Wrote {len(predictions):,} rows: {output}. The score is for {scored}.", output)
    announce("For research, not for diagnosis.", output)
