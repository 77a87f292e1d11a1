"""Imports run one way, also inside functions."""

import ast
from pathlib import Path

import pytest

import mammocad

PACKAGE = Path(mammocad.__file__).parent
BASE = ["arrays", "compiled", "jobs", "metrics", "splits"]
FOLDERS = ["io", "datasets", "imaging", "features", "models", "selection", "evaluation"]
FOLDERS += ["plots", "reports", "workflows", "cli"]
LAYERS = BASE + FOLDERS


def imported_layers(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, *rest in (name.split(".") for name in names):
            if package == "mammocad" and rest != ["__version__"]:
                # A public name counts as its module; the bare package reaches every workflow.
                name = rest[0] if rest else "workflows"
                yield mammocad._MODULE_OF.get(name, name).partition(".")[0]


def test_every_way_to_import_is_seen():
    source = "def f():\n from mammocad import haralick, io\n import mammocad.cli, mammocad, os"
    assert list(imported_layers(source)) == ["features", "io", "cli", "workflows"]


def test_every_part_of_the_package_has_a_layer():
    parts = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {part.removesuffix(".py") for part in parts} == {*LAYERS, "__init__", "__main__"}


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_a_later_one(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    backwards = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
        for other in imported_layers(path.read_text("utf-8"))
        if other in later
    ]
    assert not backwards
