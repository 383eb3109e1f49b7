"""The part of the page that opens a cohort: an upload, the example or an earlier one."""

import asyncio
from pathlib import Path

from shiny import Inputs, Session, reactive

from plasmode.app.folders import Home
from plasmode.app.reacting import on, problem_box
from plasmode.errors import InputError


def shown_cohort(inputs: Inputs) -> object:
    """A tab keeps to the cohort that it was loaded with, whatever other tabs open."""
    with reactive.isolate():
        return inputs.cohort() if inputs.cohort.is_set() else None


def serve(inputs: Inputs, session: Session, home: Home) -> None:
    problem = problem_box(session, "opening_problem")

    async def reload() -> None:
        if cohort := home.current():
            cohort.save(cohort.form().model_copy(update={"step": "cohort"}))
        await session.send_custom_message("reload", {})

    @on(inputs.upload)
    async def _() -> None:
        try:
            match inputs.upload():
                case [{"datapath": str(received), "name": str(name)}]:
                    await asyncio.to_thread(home.open_upload, Path(received), name)
                    await reload()
        except InputError as error:
            problem.set(str(error))
        except OSError as error:
            problem.set(f"The file could not be stored: {error.strerror}.")

    @on(inputs.example)
    async def _() -> None:
        home.open_example()
        await reload()

    @on(inputs.earlier)
    async def _() -> None:
        if cohort := home.cohorts().get(str(inputs.earlier())):
            home.open(cohort)
            await reload()
