"""Options that several commands share."""

import re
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
Jobs = Annotated[
    int | None,
    typer.Option(help="Worker processes; -1 is one for each core. By default, as many as pay."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]

_FLAG_OF = {"feature_set": "set"}


def as_flags(message: str) -> str:
    """A library's message in the command line's terms.

    Examples
    --------
    >>> as_flags("Give `patient_pattern=`, `bits=12` or `window=False`.")
    'Give --patient-pattern, --bits 12 or --no-window.'
    """

    def flag(match: re.Match[str]) -> str:
        name, value = _FLAG_OF.get(match[1], match[1]).replace("_", "-"), match[2].strip("\"'")
        if value in ("", "True", "False"):
            return f"--no-{name}" if value == "False" else f"--{name}"
        return f"--{name} {value}"

    return re.sub(r"`([a-z][a-z_]*)=([^`\n]*)`", flag, message)


def say(message: str) -> None:
    """Print a library's note or warning on standard error."""
    typer.echo(as_flags(message), err=True)


def announce(message: str, output: Path) -> None:
    """Print a command's closing line, keeping it out of an output that is piped."""
    from mammocad.io.output import is_stream

    typer.echo(as_flags(message), err=is_stream(output))
