"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Images = Annotated[
    Path | None, typer.Option(help="A folder of images, or the mini-MIAS archive.", exists=True)
]
OutputFile = Annotated[
    Path, typer.Option("--output", "-o", help="The CSV file to write.", dir_okay=False)
]
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", help="The folder to write into.", file_okay=False)
]
Jobs = Annotated[int, typer.Option(help="Worker processes; -1 is one for each core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
