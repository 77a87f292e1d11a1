"""A model's file: a skops archive with a JSON header. Reading one never runs code from it."""

import io
import json
import sys
import zipfile
from pathlib import Path
from typing import Any

from mammocad.io.model_checks import TRUSTED, check_contents

# skops walks through all of scikit-learn on import, which would import Dask too, at some cost.
sys.modules.setdefault(_DASK := "sklearn.externals.array_api_compat.dask", None)  # type: ignore[arg-type]
import skops.io  # noqa: E402

if sys.modules[_DASK] is None:
    del sys.modules[_DASK]

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2 * 10**9  # above the largest forest that `study` can grow
_HEADER = "mammocad.json"
_OURS = (name.rpartition(".") for name in TRUSTED if name.startswith("mammocad."))
_HOME = {name: module for module, _, name in _OURS}
_RENAMED = dict.fromkeys(["SigmoidMLPClassifier", "SmallNetworkClassifier"], "NetworkClassifier")


def write_archive(path: Path, estimator: Any, header: dict[str, Any]) -> None:
    """Write an estimator, and plain values about it."""
    skops.io.dump(estimator, path, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_HEADER, json.dumps({"format_version": FORMAT_VERSION, **header}))


def read_header(path: str | Path) -> dict[str, Any]:
    """The plain values of a model file of any format so far."""
    foreign = ValueError(
        f"{path} is not a mammocad model, or is damaged. "
        "Give a .skops file that `study` or `save_model` wrote."
    )
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            too_big = sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES
            header = {} if too_big else json.loads(archive.read(_HEADER))
        except Exception as error:  # zipfile, zlib and json share no error type
            raise foreign from error
    if too_big:
        raise ValueError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.")
    if not isinstance(header, dict) or not isinstance(header.get("format_version"), int):
        raise foreign
    if header["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{path} has model format {header['format_version']}, and this mammocad reads "
            f"formats up to {FORMAT_VERSION}. Upgrade mammocad."
        )
    fields = {"features": list, "settings": dict, "versions": dict}
    if not all(isinstance(header.get(name), expected) for name, expected in fields.items()):
        raise foreign
    return header


def read_estimator(path: str | Path) -> Any:
    """The estimator of a model file, if all its parts are trusted and sound."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for member in old.namelist():
            content = old.read(member)
            if member == "schema.json":
                content = json.dumps(json.loads(content, object_hook=_located)).encode()
            new.writestr(member, content)
    try:
        estimator = skops.io.loads(copy.getvalue(), trusted=list(TRUSTED))
    except skops.io.exceptions.UntrustedTypesFoundException:
        unknown = set(skops.io.get_untrusted_types(data=copy.getvalue())) - set(TRUSTED)
        raise _untrusted(", ".join(sorted(unknown))) from None
    check_contents(estimator)
    return estimator


def _located(node: dict[str, Any]) -> dict[str, Any]:
    """skops records each class's module. Ours go by name alone, so that their files can move."""
    module, name = str(node.get("__module__")), node.get("__class__")
    if module.startswith("mammocad."):
        node["__class__"] = name = _RENAMED.get(node["__class__"], name)
        node["__module__"] = _HOME.get(node["__class__"], module)
    # skops itself lets every scikit-learn estimator through, also those that open files.
    elif module.startswith("sklearn.") and f"{module}.{name}" not in TRUSTED:
        raise _untrusted(f"{module}.{name}")
    return node


def _untrusted(names: str) -> ValueError:
    return ValueError(
        f"it holds {names}. A model file takes only the types in mammocad.io.model_checks.TRUSTED, "
        "which are known to load without running code."
    )
