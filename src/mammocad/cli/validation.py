"""Commands that score on new patients: validate and froc. Options keep their Python names."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mammocad.cli.inputs import Columns, Labels, PatientPattern, Spacing, listing
from mammocad.cli.options import Images, OutputFolder, say

commands = typer.Typer()

Figures = Annotated[Literal["svg", "pdf"], typer.Option(help="The format of the figures.")]
_SCORER = "A model file, or the name of a column of scores in TABLE."


@commands.command()
def validate(
    context: typer.Context,
    model: Annotated[str, typer.Argument(metavar="MODEL", help=_SCORER)],
    table: Annotated[
        Path,
        typer.Argument(metavar="TABLE", help="New patients' features, or a manifest.", exists=True),
    ],
    output: OutputFolder,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The classes; by default as in training.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The patients; found unasked if it can be.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class that the score rises with.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Score subgroups; may be repeated.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Compare with this model or column.")
    ] = None,
    sensitivity: Annotated[
        float | None,
        typer.Option(help="Fix the threshold for this in training; by default 0.9."),
    ] = None,
    specificity: Annotated[float | None, typer.Option(help="Or fix it for this.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Or give it, as a score.")] = None,
    training: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="The training data, if MODEL holds no record of it.", exists=True
        ),
    ] = None,
    side: Annotated[
        str | None, typer.Option(metavar="COL", help="Left or right; `side` is found unasked.")
    ] = None,
    pool: Annotated[
        Literal["mean", "max"], typer.Option(help="How a breast's or patient's rows are pooled.")
    ] = "mean",
    assume_new: Annotated[
        bool,
        typer.Option("--assume-new", help="Ids that equal training ids are other people's."),
    ] = False,
    images: Images = None,
    spacing: Spacing = None,
    figures: Figures = "svg",
) -> None:
    """Score a model, or a column of scores, on new patients.

    Writes report.html, scores.csv, a methods paragraph, and figures.
    """
    from mammocad.reports.validation_text import verdict
    from mammocad.workflows.validate import validate

    result = validate(**context.params)
    _finish(result.notes, result.cautions, verdict(result), output)


@commands.command()
def froc(
    context: typer.Context,
    marks: Annotated[
        Path,
        typer.Argument(
            metavar="MARKS", help="A table of image, x, y and score.", exists=True, dir_okay=False
        ),
    ],
    truth: Annotated[
        Path,
        typer.Argument(
            metavar="TRUTH", help="A manifest or a data set: every film searched.", exists=True
        ),
    ],
    output: OutputFolder,
    against: Annotated[
        Path | None, typer.Option(metavar="MARKS", help="Compare with these.", exists=True)
    ] = None,
    images: Images = None,
    spacing: Spacing = None,
    patient_pattern: PatientPattern = None,
    columns: Columns = None,
    labels: Labels = None,
    find: Annotated[
        Literal["masses", "calcifications"], typer.Option(help="The lesions to be found.")
    ] = "masses",
    hit: Annotated[
        Literal["centre", "overlap", "distance"],
        typer.Option(help="A hit has its centre in the lesion, overlaps it, or lies near it."),
    ] = "centre",
    tolerance: Annotated[
        float | None,
        typer.Option(help="The least intersection over union (0.2), or the most mm (10)."),
    ] = None,
    repeats: Annotated[
        Literal["ignored", "false"], typer.Option(help="Further marks on a found lesion.")
    ] = "ignored",
    false_on: Annotated[
        Literal["all", "normal", "lesion"],
        typer.Option(help="The films on which false marks are counted."),
    ] = "all",
    rates: Annotated[
        list[float] | None,
        typer.Option(help="False marks a film; may be repeated. By default 0.25, 0.5, 1, 2 and 4."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the resampling of patients.")] = 0,
    figures: Figures = "svg",
) -> None:
    """Score any detector's marks: lesions found against false marks.

    Writes report.html, scores.csv, a methods paragraph, and the curve.
    """
    from mammocad.workflows.froc import RATES, froc

    context.params.update(listing(columns, labels), rates=rates or RATES)
    scores = froc(**context.params)
    _finish(scores.attrs["notes"], scores.attrs["cautions"], scores.attrs["summary"], output)


def _finish(notes: list[str], cautions: list[str], summary: list[str], output: Path) -> None:
    for line in [f"Note: {note}" for note in notes] + [f"Caution: {text}" for text in cautions]:
        say(line)
    typer.echo("\n".join([*summary, f"Report: {output / 'report.html'}"]))
