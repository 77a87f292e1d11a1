"""Opening a model file whose classes have moved since it was written."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

from mammocad.io.model_checks import TRUSTED

_OURS = (name.rpartition(".") for name in TRUSTED if name.startswith("mammocad."))
_HOME = {name: module for module, _, name in _OURS}
_RENAMED = dict.fromkeys(["SigmoidMLPClassifier", "SmallNetworkClassifier"], "NetworkClassifier")


def with_current_names(path: str | Path) -> bytes:
    """A copy of a skops archive in which our classes, known by name alone, are where they live now.

    skops records each class's module, so without this no source file could ever move.
    """
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for member in old.namelist():
            content = old.read(member)
            if member == "schema.json":
                content = json.dumps(json.loads(content, object_hook=_moved)).encode()
            new.writestr(member, content)
    return copy.getvalue()


def _moved(node: dict[str, Any]) -> dict[str, Any]:
    if str(node.get("__module__")).startswith("mammocad."):
        node["__class__"] = _RENAMED.get(node["__class__"], node["__class__"])
        node["__module__"] = _HOME.get(node["__class__"], node["__module__"])
    return node
