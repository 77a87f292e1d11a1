"""Names for patients that only the holders of a secret key can connect with their ids."""

import hashlib
import hmac
import os
import re
import secrets
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

_SHORTEST_SECRET = 16
_PSEUDONYM = re.compile(r"patient-(?:([0-9a-f]{6})-)?[0-9a-f]{12}")


def pseudonym(patient_id: str) -> str:
    """``patient-<key>-<hash>``, where ``<key>`` tells pseudonyms of different secrets apart.

    The secret is the environment variable ``MAMMOCAD_KEY``, or else the content of `key_file`.
    """
    key = _key(os.environ.get("MAMMOCAD_KEY") or _stored_secret(key_file()))
    mark, digest = (hmac.digest(key, text, "sha256") for text in (b"", patient_id.encode()))
    return f"patient-{mark[:3].hex()}-{digest[:6].hex()}"


def key_file() -> Path:
    """Where the user's secret is kept. It is made on first use."""
    return platformdirs.user_config_path("mammocad") / "key"


def pseudonym_keys(values: Iterable[object]) -> set[str]:
    """The keys that made the pseudonyms among ``values``; those of version 0.1 have "none".

    Examples
    --------
    >>> sorted(pseudonym_keys(["patient-3fa9c1-0123456789ab", "patient-0123456789ab", "P1", 7]))
    ['3fa9c1', 'none']
    """
    matches = (_PSEUDONYM.fullmatch(value) for value in values if isinstance(value, str))
    return {match[1] or "none" for match in matches if match}


def check_one_key(*columns: Iterable[object]) -> None:
    """Refuse pseudonyms of several keys, among which one patient may have two names."""
    if len(keys := set().union(*map(pseudonym_keys, columns))) > 1:
        raise ValueError(
            f"the patients' pseudonyms were made with different keys ({', '.join(sorted(keys))}), "
            "so one patient may have two of them. Measure all the images with one MAMMOCAD_KEY."
        )


@cache
def _key(secret: str) -> bytes:
    if len(secret := secret.strip()) < _SHORTEST_SECRET:
        raise ValueError(
            f"The secret in MAMMOCAD_KEY or {key_file()} could be guessed. It needs at least "
            f"{_SHORTEST_SECRET} characters."
        )
    return hashlib.scrypt(secret.encode(), salt=b"mammocad", n=2**13, r=8, p=1)


@cache
def _stored_secret(path: Path) -> str:
    secret = secrets.token_hex(16)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as private:
            print(secret, file=private, flush=True)
            os.link(private.name, path)  # fails if there is a key, so two first runs agree on one
    # With nowhere to keep it, the key lasts for this run; `check_one_key` notices the next one.
    return path.read_text(encoding="utf-8-sig") if os.path.exists(path) else secret
