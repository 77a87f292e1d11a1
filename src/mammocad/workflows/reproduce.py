"""Run every notebook, and make a small site of the results."""

from functools import partial
from pathlib import Path

from mammocad.io.locations import bundled
from mammocad.io.output import output_folder
from mammocad.jobs import run_tasks
from mammocad.reports.notebooks import (
    NotebookError,
    declared_parameters,
    our_notebooks,
    read_notebook,
    run_notebook,
)
from mammocad.reports.site import write_site
from mammocad.workflows.reference import reference_body

_FILES = ("index.html", "notebooks/*", "docs/*", "tables/*")


def reproduce(
    output: str | Path, images: str | Path | None = None, *, jobs: int | None = -1
) -> Path:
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
    with output_folder(output, "reproduce", _FILES) as site:
        if images is not None:
            _compute_tables(images, jobs)
        (site / "notebooks").mkdir()
        run = partial(_run, images=images, site=site)
        overview, *others = our_notebooks()
        # The experiments take longest, so they start first.
        others.sort(key=lambda path: path.name[:2] not in {"08", "09", "10", "12"})
        list(run_tasks(run, others, jobs=jobs, progress="Notebooks", ordered=False))
        run(overview)  # last, since it shows what the others found
        write_site(site, reference_body())
    return output / "index.html"


def _compute_tables(images: str | Path, jobs: int | None) -> None:
    """Fill the cache on all cores, so that notebooks running side by side do not each do it."""
    from mammocad.workflows.tables import study_table

    for name in ("rois", "films"):
        study_table(name, images, jobs=jobs)


def _run(path: Path, images: str | Path | None, site: Path) -> None:
    notebook, folder = read_notebook(path), site / "notebooks"
    given = {"images": images, "output_dir": "../tables", "results": "../tables"}
    parameters = {name: given[name] for name in given.keys() & declared_parameters(notebook)}
    try:
        run_notebook(notebook, parameters, folder / path.name, folder=folder)
    except NotebookError as error:
        raise NotebookError(f"{path.name} failed: {error}") from None
