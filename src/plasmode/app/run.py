"""A run of the workflow that outlives the app. All that is known of it is in its folder."""

import fcntl
import os
import signal
import socket
import time
from contextlib import suppress
from threading import Thread
from typing import Any, Literal, NamedTuple

from plasmode.app.background import SCHEDULE, log_ending, spawn
from plasmode.app.folders import CohortFolder
from plasmode.errors import InputError
from plasmode.files import read_json, write_json, write_text

_SECONDS_TO_STOP = 5
_SECONDS_TO_SAVE = 1


class State(NamedTuple):
    phase: Literal["running", "stopping", "cancelled", "ended"]
    started: float
    study: str


class Run:
    """The workflow holds a lock, which it loses however it ends: a process id could be reused."""

    def __init__(self, folder: CohortFolder) -> None:
        self._folder = folder
        self._record, self._lock, self._log = (
            folder.path / f"run.{suffix}" for suffix in ("json", "lock", "log")
        )
        self._stopper: Thread | None = None

    def state(self) -> State | None:
        if not self._record.exists():
            return None
        record, busy = read_json(self._record), self._busy()
        study = self._folder.study.read_text(encoding="utf-8")
        if record["cancelled"]:
            return State("stopping" if busy else "cancelled", record["started"], study)
        return State("running" if busy else "ended", record["started"], study)

    def log(self) -> str:
        return log_ending(self._log)

    def start(self, study: str, cores: int) -> None:
        """Also to resume: the workflow itself skips whatever has finished."""
        if self._busy():
            raise InputError("A study of this cohort is running. Wait for it, or cancel it.")
        folder = self._folder
        if not folder.study.exists() or folder.study.read_text(encoding="utf-8") != study:
            (folder.path / SCHEDULE).unlink(missing_ok=True)
            write_text(folder.study, study)
        with self._lock.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            detached: dict[str, Any] = {"start_new_session": True, "pass_fds": [lock.fileno()]}
            process = spawn(folder.path, self._log, "run", str(cores), **detached)
        Thread(target=process.wait, daemon=True).start()
        where = {"host": socket.gethostname(), "group": process.pid}
        write_json(self._record, where | {"started": time.time(), "cancelled": False})

    def cancel(self) -> None:
        if not self._held():
            return
        record = read_json(self._record)
        if record["host"] != socket.gethostname():
            raise InputError(f"This run is on {record['host']}. Start the app there to cancel it.")
        write_json(self._record, record | {"cancelled": True})
        self._stopper = Thread(target=self._stop, args=[record["group"]])
        self._stopper.start()

    def _stop(self, group: int) -> None:
        """Asked to stop, a job saves first. One deep in a fit does not hear, and is killed."""
        # macOS refuses a signal to a group whose processes have all just ended.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGTERM)
            deadline = time.monotonic() + _SECONDS_TO_STOP
            while self._held() and time.monotonic() < deadline:
                time.sleep(0.1)
            time.sleep(_SECONDS_TO_SAVE)
            os.killpg(group, signal.SIGKILL)

    def _busy(self) -> bool:
        return bool(self._stopper and self._stopper.is_alive()) or self._held()

    def _held(self) -> bool:
        with self._lock.open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
