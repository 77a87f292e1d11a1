"""The command that a stored result names as its maker."""

import shlex
from typing import Any


def papermill_command(notebook: str, **parameters: Any) -> str:
    """The shell command that runs one of our notebooks with those ``parameters`` that are not None.

    Examples
    --------
    >>> papermill_command("08_sfs_svm", images=None, seed=1)
    'papermill notebooks/08_sfs_svm.ipynb run.ipynb -p seed 1'
    """
    words = ["papermill", f"notebooks/{notebook}.ipynb", "run.ipynb"]
    for name, value in parameters.items():
        words += [] if value is None else ["-p", name, str(value)]
    return shlex.join(words)
