"""Options of the commands that take images or a manifest."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from mammocad.cli.options import say


def _spacing(text: str) -> float | tuple[float, ...]:
    sides = re.split(r"\s*[x, ]\s*", text.strip().lower())
    try:
        if len(sides) > 2 or ("," in text and "." not in text):  # 1,5 may be one number or two
            raise ValueError
        return float(text) if len(sides) == 1 else tuple(map(float, sides))
    except ValueError:
        raise typer.BadParameter("give one size, as 0.07, or two, as 0.18x0.28.") from None


def listing(columns: list[str] | None, labels: list[str] | None) -> dict[str, Any]:
    """``--columns`` and ``--labels`` as the keywords of `read_manifest`.

    Examples
    --------
    >>> listing(["label=BI-RADS"], ["malignant=4,5"])
    {'columns': {'label': 'BI-RADS'}, 'labels': {'malignant': ['4', '5']}}
    """
    pairs = [pair for text in columns or [] for pair in re.split(r",(?=[^,=]+=)", text)]
    merged: dict[str, list[str]] = {}
    for new, olds in map(_pair, labels or []):
        merged.setdefault(new, []).extend(olds.split(","))
    return {"columns": dict(map(_pair, pairs)), "labels": merged}


def _pair(text: str) -> tuple[str, str]:
    new, _, old = (part.strip() for part in text.partition("="))
    if not (new and old):
        raise ValueError(f"--columns and --labels take NEW=OLD, not {text!r}.")
    return new, old


Spacing = Annotated[
    Any,
    typer.Option(
        parser=_spacing,
        metavar="MM[xMM]",
        help="A pixel's size, or its width and height, where the manifest has none.",
    ),
]
PatientPattern = Annotated[
    str | None,
    typer.Option(metavar="REGEX", help="Finds the patient in a PatientID or a file name."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="NEW=OLD", help="Rename a column, as label=pathology. Repeat for more."),
]
Labels = Annotated[
    list[str] | None,
    typer.Option(metavar="NEW=OLD,OLD", help="Merge labels, as malignant=4,5. Repeat for more."),
]


@contextmanager
def working(
    inputs: list[Path], module: str, jobs: int | None, scheduler: str | None = None
) -> Iterator[None]:
    """For a command's work on films. If there may be many, the other cores load ``module`` now."""
    from mammocad.jobs import helpers_importing

    is_list = len(inputs) > 20 or inputs[0].is_dir() or inputs[0].suffix in (".csv", ".gz")
    with helpers_importing(module) if is_list and not (jobs or scheduler) else nullcontext():
        from mammocad.datasets.batch import LeftOut

        warnings.simplefilter("ignore", LeftOut)  # all are listed at the end
        yield


def finish(record: dict[Any, list[str]]) -> None:
    """Print a batch's notes and failures, and exit with status 1 if anything was left out."""
    for note in record["notes"]:
        say(f"Note: {note}")
    for failure in record["failures"]:
        say(f"Left out: {failure}")
    raise typer.Exit(1 if record["failures"] else 0)
