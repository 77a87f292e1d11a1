"""Commands that read images: fetch, manifest, features and tables."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from mammocad.cli.inputs import Columns, Labels, PatientPattern, Spacing, finish, listing, working
from mammocad.cli.options import Images, Jobs, OutputFile, Scheduler, announce

commands = typer.Typer()

Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT...",
        help="Image files, a folder (sub-folders are classes), a manifest, mini-MIAS, the table of "
        "CBIS-DDSM, VinDr-Mammo, INbreast or RSNA, or COCO JSON.",
    ),
]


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
def manifest(
    inputs: Inputs,
    output: OutputFile,
    images: Images = None,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="PICTURE.png", help="Also draw a contact sheet with the ROIs on it."),
    ] = None,
    columns: Columns = None,
    labels: Labels = None,
    spacing: Spacing = None,
    patient_pattern: PatientPattern = None,
) -> None:
    """Write the plain manifest that an input stands for, to check or edit."""
    from mammocad.datasets.batch import LeftOut
    from mammocad.workflows.manifest import write_manifest

    warnings.simplefilter("ignore", LeftOut)  # all are listed below
    how = {"spacing": spacing, "patient_pattern": patient_pattern, **listing(columns, labels)}
    table = write_manifest(inputs, output, images=images, sheet=sheet, **how)
    announce(f"Wrote {len(table)} rows of {table['image'].nunique()} images: {output}", output)
    finish(table.attrs)


@commands.command()
def features(
    inputs: Inputs,
    output: OutputFile,
    feature_set: Annotated[
        str,
        typer.Option("--set", metavar="NAME", help="haralick, film, mass, density or findings."),
    ] = "haralick",
    images: Images = None,
    columns: Columns = None,
    labels: Labels = None,
    bits: Annotated[int | None, typer.Option(help="The true depth of 16-bit files.")] = None,
    window: Annotated[
        bool | None, typer.Option(help="Apply DICOM display windows; by default, for mammograms.")
    ] = None,
    spacing: Spacing = None,
    levels: Annotated[int, typer.Option(help="Grey levels of the Haralick features.")] = 256,
    patient_pattern: PatientPattern = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure images or ROIs, and write a table of features.

    A bad file is named and left out, and the exit status is then 1. Run it again to resume.
    """
    how = {"spacing": spacing, "patient_pattern": patient_pattern, **listing(columns, labels)}
    how |= {"bits": bits, "window": window, "levels": levels, "jobs": jobs, "scheduler": scheduler}
    with working(inputs, "mammocad.workflows.features", jobs, scheduler):
        from mammocad.workflows.features import extract_features

        table = extract_features(inputs, feature_set, images=images, output=output, **how)
    total = len(table) + len(table.attrs["failures"])
    announce(f"Wrote {len(table)} of {total} rows: {output}", output)
    finish(table.attrs)


@commands.command()
def tables(
    images: Annotated[Path, typer.Option(help="The mini-MIAS archive or folder.", exists=True)],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder to write into.", file_okay=False)
    ] = Path("data"),
    only: Annotated[
        str | None, typer.Option(metavar="rois|films", help="Rebuild just this table.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Rebuild the two studies' feature tables from the mini-MIAS films."""
    from mammocad.workflows.tables import TABLES, rebuild_tables

    for path in rebuild_tables(images, output, only or TABLES, jobs=jobs):
        typer.echo(f"Wrote {path}")
