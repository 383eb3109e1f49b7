"""The few reactive patterns that the page's parts share."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from shiny import Session, reactive, render, ui

from plasmode.app.page import fragment

T = TypeVar("T")


def distinct(compute: Callable[[], T]) -> Callable[[], T]:
    """As a reactive calculation, but its readers run again only when its value changes."""
    value: reactive.Value[T] = reactive.value()

    @reactive.effect(priority=1)
    def _() -> None:
        new = compute()
        with reactive.isolate():
            if not value.is_set() or value() != new:
                value.set(new)

    return value


def in_background(
    session: Session, work: Callable[..., T]
) -> tuple[Callable[..., None], Callable[[], T]]:
    """One function to ask and one to read the answer. A question replaces any that is waiting."""
    thread = ThreadPoolExecutor(1)
    session.on_ended(lambda: thread.shutdown(wait=False, cancel_futures=True))
    answer: reactive.Value[T] = reactive.value()

    @reactive.extended_task
    async def task(*arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(thread, work, *arguments)

    @reactive.effect
    def _() -> None:
        if task.status() in ("success", "error"):
            answer.set(task.result())

    def ask(*arguments: Any) -> None:
        task.cancel()
        task.invoke(*arguments)

    return ask, answer


def show(session: Session, name: str, html: Callable[[], str]) -> None:
    """Fill the element of that name. It is left as she has it until its HTML changes."""
    latest = distinct(html)

    @session.output(id=name, suspend_when_hidden=False)
    @render.ui
    def _() -> ui.HTML:
        return ui.HTML(latest())


def on(event: Callable[[], object]) -> Callable[[Callable[[], Awaitable[None]]], object]:
    return lambda handler: reactive.effect(reactive.event(event)(handler))


def problem_box(session: Session, name: str) -> "reactive.Value[str]":
    """A place on the page for what went wrong with a click."""
    message = reactive.value("")
    show(session, name, lambda: fragment("problem", message()))
    return message
