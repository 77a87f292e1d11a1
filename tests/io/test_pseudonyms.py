import hashlib
import hmac
import os

import pytest

from mammocad.io import pseudonyms
from mammocad.io.pseudonyms import check_one_key, pseudonym, pseudonym_keys

SECRET = "a secret that the team shares"


def test_a_shared_secret_gives_the_documented_pseudonym(monkeypatch):
    monkeypatch.setenv("MAMMOCAD_KEY", SECRET)
    key = hashlib.scrypt(SECRET.encode(), salt=b"mammocad", n=8192, r=8, p=1)
    mark, digest = (hmac.new(key, text, "sha256").hexdigest() for text in (b"", b"8NM1"))
    assert pseudonym("8NM1") == f"patient-{mark[:6]}-{digest[:12]}"
    assert pseudonym_keys([pseudonym("a"), pseudonym("b"), None]) == {mark[:6]}


def test_each_user_gets_a_private_key_that_lasts_and_can_be_shared(tmp_path, monkeypatch):
    monkeypatch.delenv("MAMMOCAD_KEY", raising=False)
    names = []
    for user in "aba":
        pseudonyms._stored_secret.cache_clear()
        monkeypatch.setattr(pseudonyms, "key_file", lambda user=user: tmp_path / user / "key")
        names.append(pseudonym("1234567"))
    assert names[0] == names[2] != names[1]
    assert os.name != "posix" or (tmp_path / "a/key").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("MAMMOCAD_KEY", (tmp_path / "b/key").read_text())
    assert pseudonym("1234567") == names[1]
    check_one_key(names[::2], ["P1"])
    for other in (names[1], "patient-ae2aa81e5d4c"):
        with pytest.raises(ValueError, match="different keys"):
            check_one_key(names[:1], [other])


def test_a_home_that_cannot_be_written_has_a_key_for_the_run(tmp_path, monkeypatch):
    monkeypatch.delenv("MAMMOCAD_KEY", raising=False)
    (tmp_path / "file").touch()
    monkeypatch.setattr(pseudonyms, "key_file", lambda: tmp_path / "file/key")
    assert pseudonym("1") == pseudonym("1") != pseudonym("2")


def test_a_short_secret_is_refused(monkeypatch):
    monkeypatch.setenv("MAMMOCAD_KEY", "1234")
    with pytest.raises(ValueError, match="could be guessed"):
        pseudonym("1")
