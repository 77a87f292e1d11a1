"""A sweep's grid: from a YAML file or a mapping to checked points."""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from mammocad.reports.notebooks import Parameter, checked_value

MAX_POINTS = 10_000
MAX_GRID_BYTES = 1_000_000


def grid_points(
    grid: str | Path | Mapping[str, Any], declared: Mapping[str, Parameter]
) -> list[dict[str, Any]]:
    """Every combination of the grid's values, each checked against the notebook's parameters.

    A list gives the values to try, and anything else is fixed. Paths in a file start from it.
    """
    folder = Path()
    if not isinstance(grid, Mapping):
        folder, grid = Path(grid).parent, _read_grid(Path(grid))
    if "output_dir" in grid:
        raise ValueError("Remove output_dir from the grid: each point gets a folder of its own.")
    axes = {str(name): _axis(str(name), values, declared, folder) for name, values in grid.items()}
    size = math.prod(map(len, axes.values()))
    if size > MAX_POINTS:
        raise ValueError(f"The grid has {size:,} points, and the limit is {MAX_POINTS:,}.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _read_grid(path: Path) -> Mapping[str, Any]:
    if path.stat().st_size > MAX_GRID_BYTES:
        raise ValueError(f"{path} is over the limit for a grid, {MAX_GRID_BYTES:,} bytes.")
    content = path.read_bytes()
    try:
        node, grid = yaml.compose(content), yaml.safe_load(content)
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(grid, dict):
        raise ValueError(f"{path} must hold one line for each parameter, such as 'seed: [0, 1]'.")
    names = [key.value for key, _ in node.value]
    if len(names) > len(grid):
        raise ValueError(f"{path} gives {max(names, key=names.count)} twice. Keep one line.")
    return grid


def _axis(name: str, values: Any, declared: Mapping[str, Parameter], folder: Path) -> list[Any]:
    values = list(values) if isinstance(values, list | tuple | range) else [values]
    if not values:
        raise ValueError(f"{name} has no value to try.")
    default, comment = declared.get(name, Parameter(None, ""))
    checked = {}
    for value in values:
        if isinstance(value, str) and "(path)" in comment:
            value = folder / Path(value).expanduser()
        elif isinstance(value, str) and isinstance(default, float):
            with suppress(ValueError):
                value = float(value)  # YAML reads 1e-3 as text
        value = checked_value(name, value, declared)
        checked[repr(value)] = value
    return list(checked.values())
