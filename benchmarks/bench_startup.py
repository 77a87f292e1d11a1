"""What a new process pays before it does any work."""

import subprocess
import sys
from pathlib import Path

from harness import Row

# Prints the seconds from having scikit-learn's estimator base to having a fitted model.
FIRST_FIT = """
import time, numpy as np, sklearn.base
X, y = np.random.default_rng(0).random((200, 6)), np.arange(200) % 2
start = time.perf_counter()
import mammocad
mammocad.{}.fit(X, y)
print(time.perf_counter() - start)
"""


def process(*command):
    return lambda: subprocess.run(command, check=True, capture_output=True, text=True).stdout


def rows():
    command = Path(sys.executable).with_name("mammocad")
    yield Row("`mammocad --help`", process(command, "--help"))
    yield Row("`import mammocad`", process(sys.executable, "-c", "import mammocad"))
    for estimator in ("OPFClassifier()", "KNNOPFClassifier()", "ForwardSVMSelector(n_features=2)"):
        yield Row(
            f"First `{estimator}` fit, past importing scikit-learn",
            process(sys.executable, "-c", FIRST_FIT.format(estimator)),
            own_clock=True,
        )
