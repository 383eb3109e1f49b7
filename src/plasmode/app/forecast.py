"""The forecast of one cohort's study, made by a child process that a change of mind can stop."""

from subprocess import Popen
from typing import Any

from plasmode.app.background import DRAFT, FORECAST, log_ending, spawn
from plasmode.app.folders import CohortFolder
from plasmode.files import read_json, write_text


class Forecaster:
    def __init__(self, folder: CohortFolder) -> None:
        self._folder, self._log = folder.path, folder.path / "forecast.log"
        self._study = ""
        self._process: Popen[bytes] | None = None

    def request(self, study: str) -> None:
        if study == self._study and self._process and not self._process.poll():
            return
        self.stop()
        (self._folder / FORECAST).unlink(missing_ok=True)
        write_text(self._folder / DRAFT, study)
        self._study, self._process = study, spawn(self._folder, self._log, "forecast")

    def stop(self, unless: str | None = None) -> None:
        if self._process and self._process.poll() is None and unless != self._study:
            self._process.kill()
            self._process.wait()
            self._study, self._process = "", None

    def read(self, study: str) -> dict[str, Any]:
        """As much as is known: `scenarios`, then `pilot`; or a `problem`, perhaps with a `log`."""
        if study != self._study or not self._process:
            return {}
        if self._process.poll():
            return {"problem": "The forecast stopped unexpectedly.", "log": log_ending(self._log)}
        return read_json(self._folder / FORECAST) if (self._folder / FORECAST).exists() else {}
