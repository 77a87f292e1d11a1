"""Commands for a table of features: study and predict."""

from pathlib import Path
from typing import Annotated

import typer

from mammocad.cli.options import Jobs, OutputFile, OutputFolder, Scheduler, as_flags, say

commands = typer.Typer()

Table = Annotated[
    Path,
    typer.Argument(
        metavar="TABLE", help="CSV, TSV, xlsx, Parquet or LibOPF.", exists=True, dir_okay=False
    ),
]


@commands.command()
def study(
    table: Table,
    output: OutputFolder,
    label: Annotated[
        str, typer.Option(metavar="COL", help="The classes: a name, a position from 1, or 'last'.")
    ] = "label",
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The patients; `patient` is found unasked.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class that sensitivity is about.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Leave a column out; may be repeated.")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Use a column that was left out; may be repeated."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save this method, not the best one.")
    ] = None,
    folds: Annotated[int, typer.Option(help="Folds of the cross-validation.")] = 5,
    repeats: Annotated[
        int | None, typer.Option(help="Its repeats; by default fewer for larger tables.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the splits and the methods.")] = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Evaluate both papers' methods and three baselines on a table.

    Writes report.html, scores.csv and model.skops.
    """
    from mammocad.workflows.study import study

    scores = study(
        table,
        label=label,
        group=group,
        output=output,
        positive=positive,
        exclude=exclude or (),
        include=include or (),
        method=method,
        folds=folds,
        repeats=repeats,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        echo=lambda line: typer.echo(as_flags(line)),
    )
    typer.echo("\n".join(["", *scores.attrs["summary"], f"Report: {output / 'report.html'}"]))


@commands.command()
def predict(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A study's model.skops.", exists=True, dir_okay=False),
    ],
    table: Table,
    output: OutputFile,
) -> None:
    """Classify a table's rows with a study's model."""
    from mammocad.workflows.predict import predict

    predictions = predict(model, table, output)
    for note in predictions.attrs["notes"]:
        say(f"Note: {note}")
    typer.echo(f"Wrote {len(predictions):,} rows: {output}. For research, not for diagnosis.")
