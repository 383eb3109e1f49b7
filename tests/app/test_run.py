"""Runs that go wrong. One that goes well is in test_browser.py."""

import fcntl

import pytest
from app.driver import wait_until

from plasmode.app.desk import Desk
from plasmode.app.folders import Home
from plasmode.app.page import fragment
from plasmode.app.running import Seen
from plasmode.errors import InputError
from plasmode.files import write_json


@pytest.fixture
def desk(tmp_path):
    home = Home(tmp_path)
    home.open_example()
    return Desk(home.current())


def test_a_run_that_fails_is_not_finished_and_says_why(desk):
    def status():
        state = desk.run.state()
        return Seen(state, *desk.watch(state).look(state)).status

    form = desk.folder.form().model_copy(update={"estimate_treatment": "qsmk ~ `<i>`"})
    desk.run.start(desk.folder.study_text(form), cores=1)
    wait_until(lambda: status() not in ("running", "reading"))
    assert status() == "stopped"
    shown = fragment("controls", desk.folder, "stopped", False, False, desk.run.log())
    assert "There is no column &#39;&lt;i&gt;&#39;" in shown and "Resume" in shown


def test_a_run_on_another_login_node_is_neither_doubled_nor_signalled(desk):
    desk.folder.study.write_text("the study that is running")
    record = {"host": "login2", "group": None, "started": 0, "cancelled": False}
    write_json(desk.folder.path / "run.json", record)
    with (desk.folder.path / "run.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(InputError, match="is running"):
            desk.run.start("another study", cores=1)
        with pytest.raises(InputError, match="on login2"):
            desk.run.cancel()
        assert desk.run.state() == ("running", 0, "the study that is running")
    assert desk.run.state().phase == "ended"
