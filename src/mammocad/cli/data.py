"""Commands that read images: fetch, features and tables."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from mammocad.cli.options import Images, Jobs, OutputFile, Scheduler, say

commands = typer.Typer()


@commands.command()
def fetch(
    archive: Annotated[
        Path | None,
        typer.Option(help="Unpack this copy of all-mias.tar.gz.", exists=True, dir_okay=False),
    ] = None,
    url: Annotated[str | None, typer.Option(help="Download from this mirror.")] = None,
) -> None:
    """Download or unpack mini-MIAS into your cache, and verify each image."""
    from mammocad.io.fetch import URL, fetch_mias, licence

    try:
        folder = fetch_mias(archive, url or URL)
    except KeyboardInterrupt:
        raise OSError("Interrupted, and nothing was kept. Run `mammocad fetch` again.") from None
    typer.echo(f"{licence(folder)}\n\nAll images verified. Pass this folder as --images:\n{folder}")


@commands.command()
def features(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...",
            help="Image files, a folder (sub-folders are classes), a manifest, or mini-MIAS.",
        ),
    ],
    output: OutputFile,
    feature_set: Annotated[
        str, typer.Option("--set", metavar="haralick|film|mass", help="The features to measure.")
    ] = "haralick",
    images: Images = None,
    bits: Annotated[int | None, typer.Option(help="The true depth of 16-bit files.")] = None,
    window: Annotated[bool, typer.Option("--window", help="Apply DICOM display windows.")] = False,
    spacing: Annotated[
        float | None, typer.Option(metavar="MM", help="Pixel size, where the manifest has none.")
    ] = None,
    levels: Annotated[int, typer.Option(help="Grey levels of the Haralick features.")] = 256,
    patient_pattern: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Finds the patient in a PatientID or a file name."),
    ] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Measure images or ROIs, and write a table of features.

    A bad file is named and left out, and the exit status is then 1. Run it again to resume.
    """
    from mammocad.datasets.batch import LeftOut
    from mammocad.workflows.features import extract_features

    warnings.simplefilter("ignore", LeftOut)  # all are listed below
    table = extract_features(
        inputs,
        feature_set,
        images=images,
        output=output,
        bits=bits,
        window=window,
        spacing=spacing,
        levels=levels,
        patient_pattern=patient_pattern,
        jobs=jobs,
        scheduler=scheduler,
    )
    for note in table.attrs["notes"]:
        say(f"Note: {note}")
    for failure in table.attrs["failures"]:
        say(f"Left out: {failure}")
    typer.echo(f"Wrote {len(table)} of {len(table) + len(table.attrs['failures'])} rows: {output}")
    raise typer.Exit(1 if table.attrs["failures"] else 0)


@commands.command()
def tables(
    images: Annotated[Path, typer.Option(help="The mini-MIAS archive or folder.", exists=True)],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder to write into.", file_okay=False)
    ] = Path("data"),
    only: Annotated[
        str | None, typer.Option(metavar="rois|films", help="Rebuild just this table.")
    ] = None,
    jobs: Jobs = 1,
) -> None:
    """Rebuild the two studies' feature tables from the mini-MIAS films."""
    from mammocad.workflows.tables import TABLES, rebuild_tables

    for path in rebuild_tables(images, output, only or TABLES, jobs=jobs):
        typer.echo(f"Wrote {path}")
