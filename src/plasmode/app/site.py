"""The app's routes: the page, its websocket and the downloads."""

import asyncio
from pathlib import Path

from shiny import App, Inputs, Outputs, Session, ui
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from plasmode.app import editing, opening, running
from plasmode.app.desk import Desk
from plasmode.app.folders import Home
from plasmode.app.page import whole_page
from plasmode.app.watch import READER
from plasmode.errors import InputError

_RESULTS = ("report.html", "estimates.csv", "summary.csv", "observed.csv")


def build_site(home: Home) -> App:
    desks: dict[str, Desk] = {}

    def desk_of(name: object) -> Desk | None:
        if not isinstance(name, str) or not (folder := home.cohorts().get(name)):
            return None
        return desks.setdefault(name, Desk(folder))

    def server(inputs: Inputs, outputs: Outputs, session: Session) -> None:
        opening.serve(inputs, session, home)
        if desk := desk_of(opening.shown_cohort(inputs)):
            running.serve(inputs, session, desk, editing.serve(inputs, session, desk.folder))

    async def download(request: Request) -> Response:
        desk, name = desk_of(request.path_params["cohort"]), request.path_params["name"]
        try:
            if desk is None:
                raise InputError("There is no such cohort.")
            saved_as, content = await _file(desk, name)
        except InputError as error:
            return PlainTextResponse(str(error), 404)
        headers = {"Content-Disposition": f'attachment; filename="{saved_as}"'}
        return Response(content, headers=headers, media_type="application/octet-stream")

    def stop_forecasts() -> None:
        for desk in desks.values():
            desk.forecaster.stop()

    site = App(
        lambda request: ui.page_html(whole_page(home)),
        server,
        static_assets={"/static": Path(__file__).with_name("static")},
    )
    site.starlette_app.routes.insert(0, Route("/download/{cohort}/{name}", download))
    site.on_shutdown(stop_forecasts)
    return site


async def _file(desk: Desk, name: str) -> tuple[str, str | bytes]:
    """The draft is the study as the page now stands; the rest belong to the last run."""
    if name == "draft.yaml":
        return "study.yaml", desk.folder.study_text(desk.folder.form())
    if (state := desk.run.state()) is None or name not in ("study.yaml", *_RESULTS):
        raise InputError("There is no such file.")
    if name == "study.yaml":
        return name, state.study
    return await asyncio.wrap_future(READER.submit(desk.watch(state).file, name))
