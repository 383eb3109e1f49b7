"""The last two steps: the forecast, and the run with its results."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from shiny import Inputs, Session, reactive, ui

from plasmode.app.desk import Desk
from plasmode.app.form import Form, whole
from plasmode.app.page import fragment
from plasmode.app.reacting import distinct, on, problem_box, show
from plasmode.app.run import State
from plasmode.app.watch import Progress
from plasmode.errors import InputError

_POLL_SECONDS = 0.5
_USUAL_CORES = 4


class Seen(NamedTuple):
    state: State | None = None
    progress: Progress | None = None
    results: str | None = None

    @property
    def status(self) -> str:
        if self.state is None:
            return "none"
        if self.state.phase in ("running", "stopping"):
            return self.state.phase
        if self.progress is None:
            return "reading"
        if self.progress.finished:
            return "finished"
        return "cancelled" if self.state.phase == "cancelled" else "stopped"


def serve(inputs: Inputs, session: Session, desk: Desk, form: Callable[[], Form]) -> None:
    def study() -> str:
        return desk.folder.study_text(form())

    def look() -> Seen:
        reactive.invalidate_later(_POLL_SECONDS)
        state = desk.run.state()
        return Seen(state, *desk.watch(state).look(state)) if state else Seen()

    seen = distinct(look)
    status = distinct(lambda: seen().status)
    _serve_forecast(session, desk, form, status)

    def controls() -> str:
        state, progress, _ = seen()
        try:
            changed = bool(state and state.study != study())
        except InputError:
            changed = True
        log = desk.run.log() if status() == "stopped" else ""
        any_done = bool(progress and progress.done)
        return fragment("controls", desk.folder, seen().status, changed, any_done, log)

    show(session, "controls", controls)
    show(session, "progress", lambda: fragment("progress", seen().status, seen().progress))
    show(session, "results", lambda: seen().results or "")
    problem = problem_box(session, "run_problem")

    def attempt(action: Callable[[], None]) -> None:
        try:
            action()
            problem.set("")
        except (InputError, OSError) as error:
            problem.set(str(error))

    @on(inputs.run)
    async def _() -> None:
        attempt(lambda: desk.run.start(study(), _cores(form())))
        ui.update_radio_buttons("step", selected="results")

    @on(inputs.resume)
    async def _() -> None:
        if state := desk.run.state():
            attempt(lambda: desk.run.start(state.study, _cores(form())))

    @on(inputs.cancel)
    async def _() -> None:
        attempt(desk.run.cancel)


def _serve_forecast(
    session: Session, desk: Desk, form: Callable[[], Form], status: Callable[[], str]
) -> None:
    @reactive.calc
    def draft() -> str | InputError:
        try:
            return desk.folder.study_text(form())
        except InputError as error:
            return error

    @reactive.effect(priority=2)
    def _() -> None:
        study = draft()
        if isinstance(study, str) and form().step == "forecast":
            desk.forecaster.request(study)
        else:
            desk.forecaster.stop(unless=str(study))

    def read() -> dict[str, Any]:
        study = draft()
        if isinstance(study, InputError):
            return {"problem": str(study)}
        found = desk.forecaster.read(study)
        if form().step == "forecast" and not found.keys() & {"pilot", "problem"}:
            reactive.invalidate_later(_POLL_SECONDS)
        return found

    def cost() -> str:
        try:
            return fragment("cost", forecast(), _cores(form()))
        except InputError as error:
            return fragment("problem", str(error))

    forecast = distinct(read)
    show(session, "overlap", lambda: fragment("overlap", forecast()))
    show(session, "cost", cost)
    show(session, "start", lambda: fragment("start", desk.folder, forecast(), status()))


def _cores(form: Form) -> int:
    """By default only a few, since the machine may be shared."""
    wanted = _USUAL_CORES if form.cores is None else whole("Cores", form.cores, 1)
    return min(wanted, os.cpu_count() or 1)
