"""Commands for whole films: detect and train-detector."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from mammocad.cli.options import Images, Jobs, OutputFile, OutputFolder, say

commands = typer.Typer()

Spacing = Annotated[
    float | None, typer.Option(metavar="MM", help="Pixel size, where the manifest has none.")
]


@commands.command()
def detect(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Image files, a folder, a manifest, or mini-MIAS."),
    ],
    output: OutputFile,
    images: Images = None,
    spacing: Spacing = None,
    model: Annotated[
        Path | None,
        typer.Option(help="A detector from train-detector.", exists=True, dir_okay=False),
    ] = None,
    overlays: Annotated[
        Path | None, typer.Option(help="A folder for pictures of the marks.", file_okay=False)
    ] = None,
    jobs: Jobs = 1,
) -> None:
    """Mark masses in whole mammograms. For research, not for diagnosis.

    A bad file is named and left out, and the exit status is then 1.
    """
    from mammocad.datasets.batch import LeftOut
    from mammocad.workflows.detect import NOTICE, detect

    warnings.simplefilter("ignore", LeftOut)  # all are listed below
    marks = detect(
        inputs,
        output=output,
        images=images,
        spacing=spacing,
        model=model,
        overlays=overlays,
        jobs=jobs,
    )
    typer.echo(f"Wrote {len(marks)} marks on {marks['image'].nunique()} film(s): {output}")
    typer.echo(f"Every film gets marks, normal ones too: read the scores. {NOTICE}")
    _finish(marks.attrs)


@commands.command()
def train_detector(
    manifest: Annotated[
        Path, typer.Argument(help="A row for each mass and each normal film, or mini-MIAS.")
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
    jobs: Jobs = 1,
) -> None:
    """Train a detector on marked films, and score it on patients that it has not seen."""
    from mammocad.datasets.batch import LeftOut
    from mammocad.workflows.train_detector import NOTICE, train_detector

    warnings.simplefilter("ignore", LeftOut)
    scores = train_detector(
        manifest,
        output,
        images=images,
        test=test,
        names=names,
        spacing=spacing,
        folds=folds,
        seed=seed,
        jobs=jobs,
    )
    if len(scores):
        typer.echo(scores.round(3).to_string(index=False))
    typer.echo(f"Wrote {output / 'detector.npz'} and its tables. {NOTICE}")
    _finish(scores.attrs)


def _finish(record: dict[Any, list[str]]) -> None:
    for note in record["notes"]:
        say(f"Note: {note}")
    for failure in record["failures"]:
        say(f"Left out: {failure}")
    raise typer.Exit(1 if record["failures"] else 0)
