import hashlib
import http.server
import io
import tarfile
import threading

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from mammocad import fetch_mias, load_mias, read_image, read_manifest, read_table, study_table
from mammocad.cli import app
from mammocad.datasets.mias import film_folder, film_manifest, is_mias, roi_manifest
from mammocad.imaging.roi import cut_roi
from mammocad.io import archive, fetch
from mammocad.io.output import write_table
from mammocad.workflows.tables import rebuild_tables

PIXELS = {f"mdb00{n}.pgm": np.random.default_rng(n).bytes(64 * 64) for n in (1, 2)}
FILES = {name: b"P5\n64 64\n255\n" + pixels for name, pixels in PIXELS.items()} | {
    "Info.txt": b"mdb001 G CIRC B 30 1000 9\nmdb002 G NORM\n",
    "Licence.txt": b"The terms of use",
}


def pack(files, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, for a mini-MIAS of two synthetic films."""
    monkeypatch.setenv("MAMMOCAD_CACHE", str(tmp_path / "cache"))
    hashes = [(name, hashlib.sha256(pixels).hexdigest()) for name, pixels in PIXELS.items()]
    write_table(pd.DataFrame(hashes, columns=["image", "pixels_sha256"]), tmp_path / "sums.csv")
    monkeypatch.setattr(fetch, "bundled", lambda *parts: tmp_path / "sums.csv")
    return tmp_path / "cache"


@pytest.fixture
def server(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests += 1
            self.send_response(site.status)
            self.send_header("Content-Length", str(len(site.body) + site.unsent))
            self.end_headers()
            self.wfile.write(site.body)

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as site:
        site.status, site.body, site.unsent, site.requests = 200, pack(FILES), 0, 0
        site.url = f"http://127.0.0.1:{site.server_port}/all-mias.tar.gz"
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


def test_fetch_shows_the_licence_and_downloads_only_when_needed(cache, server):
    run = CliRunner().invoke(app, ["fetch", "--url", server.url])
    folder = fetch_mias(url=server.url)
    assert "The terms of use" in run.stdout and run.stdout.splitlines()[-1] == str(folder)
    assert (contents(cache), server.requests) == (FILES, 1)
    (folder / "mdb002.pgm").write_bytes(FILES["mdb001.pgm"])
    fetch_mias(url=server.url)
    assert (contents(cache), server.requests) == (FILES, 2)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 404}, "--archive FILE"),
        ({"body": pack(FILES)[:3000], "unsent": 5000}, "fetch` again"),
        ({"body": pack(FILES)[:3000]}, "Download it again"),
        ({"body": b"<html>Please log in</html>"}, "not a tar archive"),
        ({"body": pack(FILES | {"mdb002.pgm": FILES["mdb001.pgm"]})}, "such as mdb002.pgm"),
        ({"body": pack({"mdb001.pgm": FILES["mdb001.pgm"]})}, "Info.txt, mdb002.pgm"),
    ],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(cache, server, fault, message):
    vars(server).update(fault)
    with pytest.raises((OSError, ValueError), match=message):
        fetch_mias(url=server.url)
    assert not list((cache / "mias").iterdir())


def test_a_bad_archive_does_not_cost_the_good_copy(cache, server, tmp_path):
    fetch_mias(url=server.url)
    (tmp_path / "bad.tar.gz").write_bytes(pack(FILES | {"mdb001.pgm": b""}))
    with pytest.raises(ValueError, match="mdb001.pgm"):
        fetch_mias(tmp_path / "bad.tar.gz", server.url)
    assert contents(cache) == FILES


def test_fetch_refuses_a_cache_that_would_not_last(cache, server):
    cache.touch()
    with pytest.raises(OSError, match="MAMMOCAD_CACHE"):
        fetch_mias(url=server.url)
    assert not server.requests


def test_unpacking_stays_in_its_folder(cache, server, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    strays = {"../../../../outside/README": b"", f"{outside}/mdb003.pgm": b"", "link/other": b""}
    links = [("link", str(outside)), ("mdb001.pgm", str(outside / "target"))]
    (tmp_path / "a.tar.gz").write_bytes(pack(strays | FILES, links))
    folder = fetch_mias(tmp_path / "a.tar.gz", server.url)
    assert not list(outside.iterdir())
    assert contents(cache) == contents(folder) == FILES | {"README": b"", "mdb003.pgm": b""}


def test_an_archive_is_checked_and_cached_by_content(cache, tmp_path, monkeypatch):
    path = tmp_path / "a.tar.gz"
    path.write_bytes(pack({f"all-mias/{name}": content for name, content in FILES.items()}))
    assert load_mias(path)["y"][0] == 23
    path.write_bytes(pack(FILES | {"Info.txt": b"mdb001 G CIRC B 30 23 9"}))
    assert load_mias(path)["y"][0] == 1000

    flipped = bytearray(pack(FILES))
    flipped[2000] ^= 1
    path.write_bytes(flipped)
    with pytest.raises(ValueError, match="damaged"):
        film_folder(path)
    path.write_bytes(pack(FILES))
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 5000)
    with pytest.raises(ValueError, match="unpacks to over"):
        film_folder(path)
    assert len(list((cache / "mias").iterdir())) == 2


@pytest.mark.parametrize(
    "text",
    [
        "mdb005 F CIRC B 477 133 30\nmdb216 D CALC M *NOTE 3*\nmdb003 D NORM ",
        "A title\r\nMDB005;f;circ;b;477.0;1.33e2;30\r\n\r\nmdb216;D;CALC;M;;;\r\nmdb003;D;NORM;;;;",
        "Y,X,RADIUS,SEVERITY,CLASS,BG,REFNUM\n133,477,30,B,CIRC,F,mdb005\n,,,M,CALC,D,mdb216\n,,,,NORM,D,mdb003",
        "radius,y,x,s,class,bg,image\n30,133,477,B,CIRC,F,mdb005\n,,,M,CALC,D,mdb216\n,,,,NORM,D,mdb003",
    ],
)
def test_forms_of_the_table(tmp_path, text):
    (tmp_path / "t.txt").write_text(text, encoding="utf-16")
    assert is_mias(tmp_path / "t.txt") or "image" in text
    assert load_mias(tmp_path / "t.txt").iloc[:, :9].to_csv(header=False, index=False).split() == [
        "mdb005.pgm,3,abnormal,F,CIRC,B,477.0,890.0,30.0",
        "mdb216.pgm,108,abnormal,D,CALC,M,,,",
        "mdb003.pgm,2,normal,D,NORM,,,,",
    ]


def test_columns_go_by_their_header(tmp_path):
    (tmp_path / "t.csv").write_text(
        "REFNUM,BG,CLASS,SEVERITY,X,Y,RADIUS,DENSITY,BI-RADS\n"
        "mdb002,G,CIRC,Malignant,510,23,40,B,4\nmdb003,F,NORM,Normal,,,,D,1\n"
    )
    found = load_mias(tmp_path / "t.csv")[["tissue", "severity", "y", "DENSITY", "BI-RADS"]]
    assert found.to_csv(header=False, index=False).split() == ["G,M,1000.0,B,4", "F,,,D,1"]
    (tmp_path / "t.csv").write_text("REFNUM,BG,CLASS,X,Y,RADIUS,DENSITY\nmdb002,G,CIRC,5,2,4,B")
    with pytest.raises(ValueError, match="cannot read line 2"):
        load_mias(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "row", ["mdb002 G CIRC B 1 2", "mdb02 G NORM", "mdb002 G LUMP B", "mdb002 G CIRC B 1 2000 3"]
)
def test_a_garbled_row_is_never_skipped(tmp_path, row):
    (tmp_path / "Info.txt").write_text(f"mdb001 G NORM\n{row}")
    with pytest.raises(ValueError, match="Info.txt: cannot read line 2"):
        load_mias(tmp_path)


def test_the_real_table_in_every_form(mias_archive):
    findings, folder = load_mias(mias_archive), film_folder(mias_archive)
    assert (len(findings), findings["patient"].nunique()) == (330, 161)
    films = film_manifest(folder)
    assert films["label"].value_counts().to_dict() == {"normal": 207, "abnormal": 115}
    unplaced = findings.query("label == 'abnormal' and x.isna()")["image"].str[3:6]
    assert unplaced.tolist() == ["059", "216", "233", "245"]
    for form in (folder, folder / "README", mias_archive.with_name("Info_with_header.txt")):
        assert_frame_equal(load_mias(form), findings)

    ragged = load_mias(mias_archive.with_name("truth_ragged.csv"))
    assert "lacks 8 of the 322" in ragged.attrs["notes"][0]
    assert_frame_equal(
        ragged, findings[findings["image"].isin(ragged["image"])].reset_index(drop=True)
    )
    as_manifest = read_manifest(mias_archive.with_name("truth_ragged.csv"), mias_archive)
    assert as_manifest["y"].equals(ragged["y"])


def test_the_real_rois(mias_archive):
    assert_frame_equal(roi_manifest(mias_archive), pd.read_csv(mias_archive.with_name("rois.csv")))
    manifest = read_manifest(mias_archive.with_name("rois.csv"), images=mias_archive)
    edge = manifest.query("image == 'mdb144.pgm'").iloc[0]
    film = read_image(edge["path"])
    np.testing.assert_array_equal(cut_roi(film, edge.x, edge.y, edge.radius), film[:59, 204:263])


def test_the_real_films_match_their_checksums(mias_archive):
    assert fetch._faults(film_folder(mias_archive)) == []


@pytest.mark.parametrize("name", ["rois", "films"])
def test_the_stored_tables_are_current(mias_archive, tmp_path, name):
    (path,) = rebuild_tables(mias_archive, tmp_path, [name])
    assert_frame_equal(read_table(path), study_table(name), rtol=1e-4, atol=1e-8)
