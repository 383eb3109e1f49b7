"""The first three steps: every change is saved, and checked against the data."""

from collections.abc import Callable

from shiny import Inputs, Session, reactive, req, ui

from plasmode.app.folders import CohortFolder
from plasmode.app.form import FORMULAS, Form
from plasmode.app.inspection import Findings, Suggestion, inspect, suggest
from plasmode.app.page import estimands, fragment, levels
from plasmode.app.reacting import distinct, in_background, on, problem_box, show
from plasmode.errors import InputError

_SIMULATION = FORMULAS[:2]
_INSPECTED = {
    *("encoding", "decimal", "sheet", "na", "categorical"),
    *("treatment", "outcome", "treated", "event", *FORMULAS),
}


def serve(inputs: Inputs, session: Session, folder: CohortFolder) -> Callable[[], Form]:
    """The form, as it changes."""
    form, problem = reactive.value(folder.form()), problem_box(session, "form_problem")

    @reactive.effect(priority=2)
    def _save() -> None:
        given = {name: inputs[name]() for name in Form.model_fields if inputs[name].is_set()}
        with reactive.isolate():
            try:
                new = Form.parse(form().model_dump() | given)
            except InputError as error:
                problem.set(str(error))
                return
            problem.set("")
            if new != form():
                folder.save(new)
                form.set(new)

    inspected = distinct(lambda: Form.parse(form().model_dump(include=_INSPECTED)))
    ask, findings = in_background(session, inspect)
    reactive.effect(lambda: ask(folder, inspected()))

    _offer_choices(form, findings)
    _show_findings(session, folder, findings)
    _suggest_formulas(inputs, session, folder, form, findings)
    return form


def _offer_choices(form: Callable[[], Form], findings: Callable[[], Findings]) -> None:
    def offer(name: str, choices: Callable[[], dict[str, str]]) -> None:
        latest = distinct(choices)

        @reactive.effect
        def _() -> None:
            with reactive.isolate():
                held = getattr(form(), name)
            kept = [v for v in (held if isinstance(held, tuple) else [held]) if v in latest()]
            first = [] if isinstance(held, tuple) else list(latest())[:1]
            ui.update_select(name, choices=latest(), selected=kept or first)

    def read() -> Findings:
        """A file that cannot be read, for the moment, costs her none of her choices."""
        req(findings().columns)
        return findings()

    def columns() -> dict[str, str]:
        return {name: name for name in read().columns}

    def binary() -> bool:
        cohort = findings().cohort
        req(cohort)
        return bool(cohort and cohort.binary)

    offer("treatment", lambda: {"": "Choose a column"} | columns())
    offer("outcome", lambda: {"": "Choose a column"} | columns())
    offer("categorical", columns)
    offer("treated", lambda: levels(read().levels["treated"]))
    offer("event", lambda: levels(read().levels["event"]))
    offer("estimand", lambda: estimands(binary()))


def _show_findings(
    session: Session, folder: CohortFolder, findings: Callable[[], Findings]
) -> None:
    def check(name: str) -> None:
        show(session, f"{name}_check", lambda: fragment("check", findings().formulas.get(name)))

    for name in FORMULAS:
        check(name)
    show(session, "file_summary", lambda: fragment("file_summary", folder, findings()))
    show(session, "roles_summary", lambda: fragment("roles_summary", findings()))
    show(session, "column_list", lambda: fragment("column_list", findings().columns))
    show(session, "missing_counts", lambda: fragment("missing_counts", findings()))

    def facts() -> dict[str, bool]:
        found = findings()
        return {
            "columns": bool(found.columns),
            "treated": bool(found.levels.get("treated")),
            "event": bool(found.levels.get("event")),
            "roles": found.cohort is not None,
            "binary": bool(found.cohort and found.cohort.binary),
            "continuous": not (found.cohort and found.cohort.binary),
            "missing": bool(found.missing),
        }

    latest = distinct(facts)

    @reactive.effect
    async def _() -> None:
        await session.send_custom_message("facts", dict(latest()))


def _suggest_formulas(
    inputs: Inputs,
    session: Session,
    folder: CohortFolder,
    form: Callable[[], Form],
    findings: Callable[[], Findings],
) -> None:
    """Unless she asks, only formulas that she has not touched are replaced."""
    ask, suggestion = in_background(session, suggest)
    replaceable = {("", "")}

    def written() -> tuple[str, str]:
        return form().simulate_treatment, form().simulate_outcome

    roles = distinct(lambda: (c := findings().cohort) and (c.treatment, c.outcome))

    @on(roles)
    async def _() -> None:
        if written() in replaceable:
            ask(folder, form())

    @on(inputs.suggest)
    async def _() -> None:
        replaceable.add(written())
        ask(folder, form())

    @on(suggestion)
    async def _() -> None:
        found = suggestion()
        if isinstance(found, Suggestion) and written() in replaceable:
            replaceable.clear()
            replaceable.update([("", ""), found.formulas])
            for name, text in zip(_SIMULATION, found.formulas, strict=True):
                ui.update_text_area(name, value=text)

    show(session, "suggestion", lambda: fragment("suggestion", suggestion()))
