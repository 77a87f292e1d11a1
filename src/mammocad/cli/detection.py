"""Commands for whole films: detect and train-detector."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mammocad.cli.inputs import Columns, Labels, PatientPattern, Spacing, finish, listing, working
from mammocad.cli.options import Images, Jobs, OutputFile, OutputFolder, Scheduler, announce

commands = typer.Typer()
_SEARCH = "mammocad.models.detector.search"


@commands.command()
def detect(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Images, a folder, a manifest or a data set."),
    ],
    output: OutputFile,
    images: Images = None,
    spacing: Spacing = None,
    find: Annotated[
        Literal["masses", "calcifications"], typer.Option(help="What to mark.")
    ] = "masses",
    alone: Annotated[
        bool, typer.Option("--alone", help="Ignore the patient's other films.")
    ] = False,
    model: Annotated[
        Path | None,
        typer.Option(help="A detector from train-detector.", exists=True, dir_okay=False),
    ] = None,
    overlays: Annotated[
        Path | None, typer.Option(help="A folder for pictures of the marks.", file_okay=False)
    ] = None,
    patient_pattern: PatientPattern = None,
    columns: Columns = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Mark masses or calcifications in whole mammograms. For research, not for diagnosis.

    A bad file is named and left out, and the exit status is then 1.
    """
    with working(inputs, _SEARCH, jobs, scheduler):
        from mammocad.workflows.detect import NOTICE, detect

        how = {"spacing": spacing, "find": find, "model": model, "alone": alone}
        how |= {"patient_pattern": patient_pattern, "columns": listing(columns, None)["columns"]}
        how |= {"overlays": overlays, "jobs": jobs, "scheduler": scheduler}
        marks = detect(inputs, output=output, images=images, **how)
    announce(f"Wrote {len(marks)} marks on {marks['image'].nunique()} film(s): {output}", output)
    announce(f"Normal films get marks too: read the scores. {NOTICE}", output)
    finish(marks.attrs)


@commands.command()
def train_detector(
    manifest: Annotated[
        Path, typer.Argument(help="A row for each mass and each normal film, or a data set.")
    ],
    output: OutputFolder,
    images: Images = None,
    test: Annotated[
        Path | None, typer.Option(help="Marked films of other patients, to score on.", exists=True)
    ] = None,
    names: Annotated[tuple[str, str], typer.Option(help="What to call the two sets.")] = (
        "training set",
        "test set",
    ),
    spacing: Spacing = None,
    folds: Annotated[int, typer.Option(help="Folds of patients; 0 skips cross-validation.")] = 4,
    seed: Annotated[int, typer.Option(help="Draws the folds and the first weights.", min=0)] = 0,
    variations: Annotated[
        int, typer.Option(help="Altered copies of each film to learn from too.", min=0)
    ] = 0,
    group: Annotated[str | None, typer.Option(help="The column of patients, if in doubt.")] = None,
    patient_pattern: PatientPattern = None,
    columns: Columns = None,
    labels: Labels = None,
    jobs: Jobs = None,
) -> None:
    """Train a detector on marked films, and score it on patients that it has not seen."""
    with working([manifest], _SEARCH, jobs):
        from mammocad.workflows.train_detector import NOTICE, train_detector

        how = {"spacing": spacing, "patient_pattern": patient_pattern, **listing(columns, labels)}
        how |= {"folds": folds, "variations": variations, "seed": seed, "group": group}
        scores = train_detector(
            manifest, output, images=images, test=test, names=names, jobs=jobs, **how
        )
    if len(scores):
        typer.echo(scores.round(3).to_string(index=False))
    typer.echo(f"Wrote {output / 'detector.npz'} and its tables. {NOTICE}")
    finish(scores.attrs)
