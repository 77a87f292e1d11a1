"""Finding a notebook, checking its parameters, and running it with papermill."""

import ast
import difflib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.translators import PythonTranslator

from mammocad.io.locations import bundled, cache_folder
from mammocad.io.output import whole_file


class Parameter(NamedTuple):
    """One line of a parameters cell."""

    default: Any
    comment: str


class NotebookError(OSError):
    """A notebook's cell raised an exception."""


class _ThisPython(AsyncKernelManager):
    """Ignores installed kernels: the user's "python3" may be another environment's."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        """Figures come out as inline PNGs, whatever the user's backend and IPython profile say."""
        own = {"MPLBACKEND": "inline", "IPYTHONDIR": str(cache_folder("ipython"))}
        await super().start_kernel(**options, env=os.environ | own)


def our_notebooks() -> list[Path]:
    """The compendium's notebooks, in order."""
    return sorted(bundled("notebooks").glob("[0-9][0-9]_*.ipynb"))


def read_notebook(notebook: str | Path) -> nbformat.NotebookNode:
    """Read a notebook file, or one of ours by name or number ("05_ensemble", "05")."""
    ours = {name: p for p in our_notebooks() for name in (p.name, p.stem, p.name[:2])}
    path = Path(notebook) if Path(notebook).is_file() else ours.get(str(notebook))
    if path is None:
        names = ", ".join(p.stem for p in our_notebooks())
        raise FileNotFoundError(f"There is no notebook {notebook}. Give a file, or one of {names}.")
    return nbformat.read(path, as_version=4)


def declared_parameters(notebook: nbformat.NotebookNode) -> dict[str, Parameter]:
    """The assignments of the cell tagged ``parameters``. One that is no literal has no default."""
    declared = {}
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            # papermill skips a line with a second "=", even one in a comment.
            source = re.sub(r"(?<==).*", lambda rest: rest[0].replace("=", ":"), cell.source)
            for name, _, text, comment in PythonTranslator.inspect({"source": source}):
                declared[name] = Parameter(None, comment)
                with suppress(ValueError, SyntaxError):
                    declared[name] = Parameter(ast.literal_eval(text), comment)
    return declared


def checked_value(name: str, value: Any, declared: Mapping[str, Parameter]) -> Any:
    """The value as papermill should get it, or an error if the notebook would misread it.

    It must be of its default's kind, and meet a rule in the parameter's comment:
    ``(one of: a, b)``, ``(at least 2)``, ``(from 0 to 1)`` or ``(path)``.
    """
    if name not in declared:
        hint = "".join(
            f" Did you mean {n!r}?" for n in difflib.get_close_matches(name, declared, 1)
        )
        raise ValueError(f"Unknown parameter {name!r}.{hint} Known: {', '.join(declared)}.")
    default, comment = declared[name]
    if value is None and default is None:
        return None
    value = list(value) if isinstance(value, tuple) else value
    if isinstance(value, Path) or "(path)" in comment:
        if "(path)" in comment and not Path(str(value)).expanduser().exists():
            raise FileNotFoundError(f"{name}: there is no file or folder {value}.")
        return str(Path(str(value)).expanduser().absolute())

    expected = _kind(default) or _kind(value)
    if _kind(value) != expected and (expected, _kind(value)) != ("a number", "a whole number"):
        raise ValueError(f"{name} must be {expected}, like {default!r}, not {value!r}.")
    if expected is None:
        raise ValueError(f"{name} must be text, a number, true, false or a list, not {value!r}.")
    for each in value if isinstance(value, list) else [value]:
        _check_rule(name, each, comment)
    return value


def _kind(value: Any) -> str | None:
    kinds = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    return {**kinds, list: "a list", tuple: "a list", dict: "a mapping"}.get(type(value))


def _check_rule(name: str, value: Any, comment: str) -> None:
    if rule := re.search(r"\((one of: (.+?))\)", comment):
        holds = str(value) in rule[2].split(", ")
    elif rule := re.search(r"\(((?:at least|from) ([-\d.]+)(?: to ([-\d.]+))?)\)", comment):
        low, high = float(rule[2]), float(rule[3] or "inf")
        holds = isinstance(value, int | float) and low <= value <= high
    else:
        return
    if not holds:
        raise ValueError(f"{name} must be {rule[1]}, not {value!r}.")


def run_notebook(
    notebook: str | Path | nbformat.NotebookNode,
    parameters: Mapping[str, Any],
    output: str | Path,
    *,
    folder: Path | None = None,
    prelude: str = "pass",
) -> None:
    """Run a notebook in this Python and write it to ``output``, also if a cell fails.

    The kernel starts in ``folder``, by default the current one, and runs ``prelude`` first.
    """
    node = notebook if isinstance(notebook, nbformat.NotebookNode) else read_notebook(notebook)
    declared = declared_parameters(node)
    values = {name: checked_value(name, value, declared) for name, value in parameters.items()}
    # papermill reads braces in a path as a template, so it gets the notebook and no path.
    node = papermill.execute_notebook(
        node, None, values, kernel_name="python3", language="python", prepare_only=True
    )
    arguments = ["--log-level=CRITICAL", "--HistoryManager.enabled=False"]
    arguments.append(f"--IPKernelApp.code_to_run={prelude}")
    try:
        node = papermill.engines.papermill_engines.execute_notebook_with_engine(
            None,
            node,
            kernel_name="python3",
            kernel_manager_class=_ThisPython,
            extra_arguments=arguments,
            progress_bar=False,
            resources={"metadata": {"path": folder}},
        )
    except DeadKernelError:
        raise NotebookError("The notebook's kernel died, perhaps for lack of memory.") from None
    with whole_file(output) as scratch:
        nbformat.write(node, scratch)
    outputs = (output for cell in node.cells for output in cell.get("outputs", []))
    if errors := [f"{o.ename}: {o.evalue}" for o in outputs if o.output_type == "error"]:
        raise NotebookError(errors[0])
