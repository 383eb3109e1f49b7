"""The two faults that users are told about without a traceback."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The study, the cohort or an argument is wrong. The message names the cause and the remedy."""


class NoOverlap(InputError):
    """A treatment model separates the arms. `culprit` is the column that does most to."""

    def __init__(self, message: str, culprit: str | None = None) -> None:
        super().__init__(message)
        self.culprit = culprit


class EstimationError(RuntimeError):
    """An estimator has no answer for this sample. A study records it as a failed row."""


def suggestion(word: object, known: Iterable[str]) -> str:
    """A sentence naming the nearest known word, or the choices if none is near."""
    by_lower = {name.lower(): name for name in known}
    nearest = get_close_matches(str(word).lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    names = list(by_lower.values())
    return f"Choose from: {', '.join(names[:25])}{', ...' if len(names) > 25 else ''}."


def is_machine_fault(error: BaseException) -> bool:
    """Running out of memory or disk says nothing about an estimator: the job must be retried."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EIO, errno.ESTALE)
    return isinstance(error, MemoryError) or "bad_alloc" in str(error)


def describe(error: BaseException) -> str:
    if isinstance(error, EstimationError | InputError):
        return str(error)
    return f"{type(error).__name__}: {str(error)[:300]}"


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the study an input error arose."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise
