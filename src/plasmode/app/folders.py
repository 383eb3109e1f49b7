"""Where the app keeps things: a private home, with a folder for each cohort."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from plasmode.app.form import EXAMPLE, EXAMPLE_FORM, Form
from plasmode.cohort.datasets import dataset
from plasmode.cohort.read import SUFFIXES
from plasmode.commands.init import study_name
from plasmode.errors import InputError
from plasmode.files import read_json, write_json, write_text

_SOURCE, _FORM = "source.json", "form.json"
_LONGEST_NAME = 240


@dataclass(frozen=True)
class CohortFolder:
    """A data file, the page's settings for it, and the study that was last run on it."""

    path: Path

    @cached_property
    def source(self) -> dict[str, str]:
        """The `path` or `dataset` of a study file in this folder."""
        return read_json(self.path / _SOURCE)["source"]

    @property
    def title(self) -> str:
        return self.source.get("path") or dataset(self.source["dataset"]).title

    @property
    def name(self) -> str:
        return study_name(Path(self.source.get("path") or self.source["dataset"]).stem)

    @property
    def study(self) -> Path:
        return self.path / "study.yaml"

    @property
    def results(self) -> Path:
        return self.path / "results" / self.name

    def form(self) -> Form:
        return Form.parse(read_json(self.path / _FORM)["form"])

    def save(self, form: Form) -> None:
        write_json(self.path / _FORM, {"form": form.model_dump()})

    def study_text(self, form: Form) -> str:
        return form.study_text(self.name, self.source)


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def scratch(self) -> Path:
        return self.path / "scratch"

    def cohorts(self) -> dict[str, CohortFolder]:
        """By folder name, the one last opened first. The page can ask only for one of these."""
        marks = sorted(self.path.glob(f"*/{_SOURCE}"), key=lambda mark: -mark.stat().st_mtime_ns)
        return {mark.parent.name: CohortFolder(mark.parent) for mark in marks}

    def current(self) -> CohortFolder | None:
        return next(iter(self.cohorts().values()), None)

    def open(self, cohort: CohortFolder) -> None:
        """Make it the current one. A file that never got as far as a treatment is not kept."""
        for other in self.cohorts().values():
            if other != cohort and not (other.form().treatment or other.study.exists()):
                shutil.rmtree(other.path)
        os.utime(cohort.path / _SOURCE, ns=(time.time_ns(),) * 2)

    def open_example(self) -> None:
        self._add(self.path / "example", {"dataset": EXAMPLE}, EXAMPLE_FORM)

    def open_upload(self, received: Path, name: str) -> None:
        """Both arguments come from the page, which could send anything as either."""
        received = Path(os.path.realpath(received))
        if not (received.is_relative_to(self.scratch.resolve()) and received.is_file()):
            raise InputError("The upload did not arrive. Choose the file again.")
        name = _file_name(name)
        with received.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.sha256(name.encode())).hexdigest()
        folder = self.path / f"{study_name(Path(name).stem)[:40]}-{digest[:12]}"
        folder.mkdir(exist_ok=True)
        received.replace(folder / name)
        # A corrected copy of a file keeps the formulas written for the last one.
        earlier = [c.form() for c in self.cohorts().values() if c.source == {"path": name}]
        self._add(folder, {"path": name}, earlier[0] if earlier else Form())

    def _add(self, folder: Path, source: dict[str, str], form: Form) -> None:
        cohort = CohortFolder(folder)
        if not (folder / _SOURCE).exists():
            cohort.save(form)
            write_json(folder / _SOURCE, {"source": source})
        self.open(cohort)


@contextmanager
def open_home(path: Path) -> Iterator[Home]:
    """From here on, what this process and its children write is for their owner alone."""
    os.umask(0o077)
    path.mkdir(exist_ok=True)
    if path.lstat().st_uid != os.getuid() or path.stat().st_uid != os.getuid():
        raise InputError(f"{path} belongs to another user. Start the app in a folder of your own.")
    path.chmod(0o700)
    if path.stat().st_mode & 0o077:
        raise InputError(f"This disk cannot keep {path} private. Start the app on another.")
    home, lock = Home(path), FileLock(path / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"The app is already open on {path}. Use the address that it printed, or stop it."
        ) from None
    write_text(path / ".gitignore", "*\n")
    shutil.rmtree(home.scratch, ignore_errors=True)
    home.scratch.mkdir()
    # Shiny receives uploads in the temporary folder.
    tempfile.tempdir = str(home.scratch)
    try:
        yield home
    finally:
        shutil.rmtree(home.scratch, ignore_errors=True)
        lock.release()


def _file_name(given: str) -> str:
    """Her own name for it, so that the study file also works beside her own copy."""
    name = "".join(c if c.isprintable() and c not in "/\\" else "_" for c in given)
    # The workflow runs in the file's folder, so a .py file there would be imported.
    if Path(name).suffix.lower() not in SUFFIXES:
        raise InputError(f"'{name}' is not a data file. Save it as one of: {', '.join(SUFFIXES)}.")
    if len(name.encode()) > _LONGEST_NAME:
        raise InputError("The file's name is too long. Shorten it.")
    # In a study file, a leading ~ means a home folder.
    return f"_{name[1:]}" if name.startswith("~") else name
