"""The command that rebuilds the tables of mass descriptors."""

from pathlib import Path
from typing import Annotated

import typer

from mammocad.cli.inputs import Spacing
from mammocad.cli.options import Images, Jobs, OutputFolder

commands = typer.Typer()


@commands.command()
def mass_tables(
    source: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A manifest of masses, or mini-MIAS.", exists=True),
    ],
    output: OutputFolder,
    name: Annotated[str, typer.Option(help="Starts each file's name; ours are mias and cbis.")],
    images: Images = None,
    spacing: Spacing = None,
    bits: Annotated[int | None, typer.Option(help="The true depth of 16-bit files.")] = None,
    jobs: Jobs = None,
) -> None:
    """Rebuild notebook 10's tables: masses, imprecise marks, controls and Haralick features."""
    from mammocad.workflows.masses import rebuild_mass_tables

    options = {"images": images, "spacing": spacing, "bits": bits, "jobs": jobs}
    for path in rebuild_mass_tables(source, name, output, **options):
        typer.echo(f"Wrote {path}")
