"""Run every notebook, and make a small site of the results."""

import shutil
import tempfile
from pathlib import Path

from mammocad.io.locations import bundled
from mammocad.io.output import whole_file
from mammocad.jobs import run_tasks
from mammocad.reports.notebooks import (
    NotebookError,
    declared_parameters,
    our_notebooks,
    read_notebook,
    run_notebook,
)
from mammocad.reports.pages import markdown_html, notebook_body, page


def reproduce(output: str | Path, images: str | Path | None = None, *, jobs: int = -1) -> Path:
    """Run the notebooks, and return the path of ``index.html``.

    ``output`` gets ``notebooks/`` (executed, and as pages), ``tables/`` and ``docs/``. They are
    moved there only once every notebook has run.

    Parameters
    ----------
    output : folder
    images : the mini-MIAS archive or its folder, optional
        Without it, the notebooks use the stored feature tables and synthetic phantoms.
    jobs : int
        Notebooks run side by side; -1 is one for each core.
    """
    output = Path(output)
    if (output / "notebooks").resolve() == bundled("notebooks").resolve():
        raise ValueError(f"{output} holds the source notebooks. Choose another output folder.")
    output.mkdir(parents=True, exist_ok=True)
    if images is not None:
        _compute_tables(images, jobs)
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch)
        # The experiments take longest, so they start first.
        paths = sorted(our_notebooks(), key=lambda path: path.name[:2] not in {"08", "09", "12"})
        tasks = [(path, images, site) for path in paths]
        list(
            run_tasks(_run, tasks, jobs=jobs, progress="Notebooks", total=len(tasks), ordered=False)
        )
        _write_pages(site)
        for path in filter(Path.is_file, site.rglob("*")):
            with whole_file(output / path.relative_to(site)) as target:
                shutil.copyfile(path, target)
    return output / "index.html"


def _compute_tables(images: str | Path, jobs: int) -> None:
    """Fill the cache on all cores, so that notebooks running side by side do not each do it."""
    from mammocad.workflows.tables import study_table

    for name in ("rois", "films"):
        study_table(name, images, jobs=jobs)


def _run(task: tuple[Path, str | Path | None, Path]) -> None:
    path, images, site = task
    notebook = read_notebook(path)
    given = {"images": images, "output_dir": site / "tables"}
    parameters = {name: given[name] for name in given.keys() & declared_parameters(notebook)}
    try:
        run_notebook(notebook, parameters, site / "notebooks" / path.name)
    except NotebookError as error:
        raise NotebookError(f"{path.name} failed: {error}") from None


def _write_pages(site: Path) -> None:
    home = '<nav><a href="../index.html">mammocad</a></nav>'
    notebooks = sorted(site.glob("notebooks/*.ipynb"))
    bodies = {path.with_suffix(".html"): home + notebook_body(path) for path in notebooks}
    shutil.copytree(bundled("docs"), site / "docs", copy_function=shutil.copyfile)
    for path in site.glob("docs/*.md"):
        bodies[path.with_suffix(".html")] = home + markdown_html(path.read_text(encoding="utf-8"))
    tables = [f"[{path.stem}](tables/{path.name})" for path in sorted(site.glob("tables/*.csv"))]
    overview = notebook_body(notebooks[0], hide_code=True, folder="notebooks")
    listing = markdown_html("## Result tables of this run\n\n" + ", ".join(tables))
    bodies[site / "index.html"] = overview + listing
    for path, body in bodies.items():
        path.write_text(page(body), encoding="utf-8")
