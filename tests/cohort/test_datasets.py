import os
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pytest

from plasmode.cohort.datasets import DATASETS, Download, fetch
from plasmode.cohort.load import credit, prepare, read_source
from plasmode.errors import InputError
from plasmode.study.data import Data

CONTENT = b"A,Y\n0,1\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A download from a loopback server, the file that it serves, and where it should land."""
    monkeypatch.setenv("PLASMODE_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "a.csv").write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}/a.csv"
        download = Download("a.csv", url, sha256(CONTENT).hexdigest())
        yield download, tmp_path / "a.csv", tmp_path / "cache" / "a.csv"
        web.shutdown()


def test_a_file_is_downloaded_once(served):
    download, source, target = served
    assert fetch(download) == target
    source.unlink()
    assert fetch(download).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("spoil", "cause"), [(Path.unlink, "failed"), (lambda p: p.write_text("x"), "wrong checksum")]
)
def test_a_bad_download_says_what_to_fetch_and_where_to_put_it(served, spoil, cause):
    download, source, target = served
    spoil(source)
    with pytest.raises(InputError, match=cause) as caught:
        fetch(download)
    assert download.url in str(caught.value) and str(target) in str(caught.value)
    assert not target.exists()


def test_a_different_file_already_there_is_left_alone(served):
    download, _, target = served
    target.parent.mkdir()
    target.write_text("mine")
    with pytest.raises(InputError, match="wrong checksum"):
        fetch(download)
    assert target.read_text() == "mine"


def test_nhefs():
    data = Data(dataset="nhefs", treatment="qsmk", outcome="wt82_71")
    cohort = prepare(read_source(data), data, ["education"], 1)
    assert (cohort.rows_read, cohort.frame.qsmk.sum(), cohort.binary) == (1566, 403, False)
    assert sorted(set(cohort.frame.education)) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("keys", "shape", "treated", "credited"),
    [
        ({"dataset": "refine2", "treatment": "A", "outcome": "Y"}, (1178, 334), 185, "GUSTO"),
        (
            {"dataset": "rhc", "treatment": "swang1", "treated": "RHC", "outcome": "dth30"},
            (5735, 62),
            2184,
            "Vanderbilt",
        ),
    ],
)
def test_downloaded_cohorts(keys, shape, treated, credited):
    data, file = Data(**keys), DATASETS[keys["dataset"]].download.file
    if not (folder := os.environ.get("PLASMODE_DATA")) or not Path(folder, file).is_file():
        pytest.skip(f"{file} is not in the folder that PLASMODE_DATA names")
    table = read_source(data)
    assert table.shape == shape
    assert prepare(table, data, [], 1).frame[data.treatment].sum() == treated
    assert credited in credit(data)


def test_an_unknown_dataset():
    with pytest.raises(InputError, match="Did you mean 'nhefs'"):
        read_source(Data(dataset="nhef", treatment="A", outcome="Y"))
