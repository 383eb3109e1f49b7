"""What the running app refuses, and what it keeps from other users of the machine."""

import http.client
import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from app.driver import COMMAND, PATIENCE, Launched, wait_until
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from plasmode.cli import main


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    browser = folder / "browser"
    browser.write_text('#!/bin/sh\necho "$@" > opened.tmp && mv opened.tmp opened\n')
    browser.chmod(0o700)
    app = Launched(folder, "--port", "0", BROWSER=str(browser))
    yield app
    app.close()


def ask(app, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", app.port, timeout=PATIENCE)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def websocket(app, token, **options):
    return connect(f"ws://127.0.0.1:{app.port}/{token}/websocket/", proxy=None, **options)


@contextmanager
def session(app, **inputs):
    with websocket(app, app.token) as socket:
        socket.send(json.dumps({"method": "init", "data": inputs}))
        yield socket


def update(socket, **inputs):
    socket.send(json.dumps({"method": "update", "data": inputs}))


def hears(socket, text):
    while text not in (message := socket.recv(PATIENCE)):
        pass
    return json.loads(message)


@pytest.fixture(scope="module")
def example(app):
    with session(app) as socket:
        update(socket, example=True)
        hears(socket, "reload")


@pytest.mark.parametrize("route", ["", "static/app.js", "download/example/draft.yaml"])
def test_every_route_needs_the_token(app, example, route):
    assert ask(app, f"/{app.token}/{route}").status == 200
    for start in ("", f"/{app.token[:-1]}", f"/{app.token}x", "/%C3%A9", "/"):
        refusal = ask(app, f"{start}/{route}")
        assert refusal.status == 403 and app.token not in refusal.text


def test_an_upload_needs_the_token_and_is_private_from_its_first_byte(app):
    with session(app) as socket:
        file = {"name": "a.csv", "size": 7, "type": "text/csv"}
        socket.send(json.dumps({"method": "uploadInit", "args": [[file]], "tag": 1}))
        route = hears(socket, "uploadUrl")["response"]["value"]["uploadUrl"]
        assert ask(app, f"/{route}", "POST", "a,b\n1,2").status == 403
        assert ask(app, f"/{app.token}/{route}", "POST", "a,b\n1,2").status == 200
        (copy,) = app.home.glob("scratch/**/*.csv")
        assert [path.stat().st_mode & 0o077 for path in (copy, copy.parent, app.home)] == [0] * 3


def test_the_websocket_needs_the_token_and_our_origin(app):
    with websocket(app, app.token, origin=app.origin) as socket:
        assert hears(socket, "sessionId")
    for token, origin in ("wrong", app.origin), (app.token, "http://127.0.0.1:1"):
        with pytest.raises(InvalidStatus, match="403"), websocket(app, token, origin=origin):
            pass


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "rebound.invalid"}, 403),
        ({"Host": "127.0.0.1.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(app, headers, status):
    assert ask(app, f"/{app.token}/", **headers).status == status


def test_the_token_stays_with_her(app):
    page = ask(app, f"/{app.token}/")
    assert page.getheader("Set-Cookie") is None
    assert page.getheader("Referrer-Policy") == "same-origin"
    assert app.output().count(app.token) == 1
    opened = app.home.parent / "opened"
    wait_until(opened.exists)
    signpost = app.home / "scratch" / "open.html"
    assert opened.read_text().strip() == signpost.as_uri()
    assert app.address in signpost.read_text() and not signpost.stat().st_mode & 0o077


def test_it_listens_on_loopback_alone(app):
    sockets = psutil.Process(app.process.pid).net_connections()
    assert [s.laddr for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", int(app.port))]


def test_the_page_cannot_name_a_file_of_the_server(app, example, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("a,b\n1,2\n")
    for path in secret, app.home / "scratch" / ("../" * 30 + str(secret)):
        with session(app) as socket:
            update(socket, upload=[{"name": "mine.csv", "datapath": str(path)}])
            hears(socket, "The upload did not arrive")
    assert secret.exists() and not list(app.home.rglob("mine.csv"))
    for route in "example/form.json", "example/..%2Flock", "../lock", "scratch/open.html":
        assert ask(app, f"/{app.token}/download/{route}").status == 404


def test_the_page_cannot_name_code(app, example):
    with session(app, cohort="example") as socket:
        update(socket, encoding="plugins")
        hears(socket, "encoding: should be")
        forged = {"estimators": ["aipw", "plugins:Method"], "library": "plugins:Learner"}
        update(socket, encoding="", estimate_outcome="?", path="/", **forged)
        hears(socket, "response ~ terms")
    study = ask(app, f"/{app.token}/download/example/draft.yaml").text
    assert "aipw" in study and "ipw:" not in study.split() and "plugins" not in study
    assert "path" not in study


def test_a_second_app_in_the_folder_is_refused(app):
    second = subprocess.run(
        [*COMMAND, "app", "--no-browser"], cwd=app.home.parent, capture_output=True, text=True
    )
    assert second.returncode == 2 and second.stderr.startswith("Error: The app is already open")
    assert (app.home / "scratch" / "open.html").exists()


def one_line(capsys, *arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["app", "--no-browser", *arguments])
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_a_busy_or_impossible_port_is_one_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Port {port} cannot be used" in one_line(capsys, "--port", port)
    assert "between 0 and 65535" in one_line(capsys, "--port", "70000")


def test_a_missing_extra_is_one_line(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "shiny", None)
    assert "pip install '.[app]'" in one_line(capsys)
