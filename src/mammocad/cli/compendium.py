"""Commands that run notebooks."""

from pathlib import Path
from typing import Annotated

import typer

import mammocad
from mammocad.cli.options import Jobs, OutputFolder, Scheduler, say

commands = typer.Typer()


@commands.command()
def reproduce(
    output: OutputFolder = Path("results"),
    images: Annotated[
        Path | None,
        typer.Option(help="The mini-MIAS archive or folder; else stored tables.", exists=True),
    ] = None,
    jobs: Jobs = -1,
) -> None:
    """Run every notebook, and write index.html and the result tables."""
    print(f"Open {mammocad.reproduce(output, images, jobs=jobs)}")


@commands.command()
def sweep(
    notebook: Annotated[str, typer.Argument(help="A file, or the name or number of one of ours.")],
    grid: Annotated[Path, typer.Argument(help="YAML: 'seed: [0, 1]', a line each.", exists=True)],
    output: OutputFolder,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Run a notebook at each point of a grid, and gather sweep.csv."""
    points = mammocad.sweep(notebook, grid, output, jobs=jobs, scheduler=scheduler)
    if reused := points.attrs["reused"]:
        say(f"{reused} point(s) were reused from an earlier run, as nothing they read has changed.")
    points = points.drop_duplicates("point")
    failed = points[points["status"] == "failed"]
    for point in failed.itertuples():
        typer.echo(f"{output / 'failed' / point.point}: {point.error}", err=True)
    print(f"{len(points) - len(failed)} of {len(points)} points are done: {output / 'sweep.csv'}")
    raise typer.Exit(1 if len(failed) else 0)
