"""Running one estimator on one sample, so that whatever it does ends as a result."""

import math
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from time import process_time

from plasmode.errors import EstimationError, describe, is_machine_fault
from plasmode.estimands import ESTIMANDS
from plasmode.estimators.arms import indicators
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace
from plasmode.streams import global_streams

_IDLE_ALLOWANCE = 10


@dataclass(frozen=True)
class Cell:
    answers: dict[str, Estimate | str]
    """For each estimand, its estimate or the reason there is none."""
    seconds: float
    diagnostics: dict[str, float]
    truths: dict[str, float] = field(default_factory=dict)
    """For the estimands that have a truth in each replicate."""


class _OutOfTime(BaseException):
    """Not an Exception, so that nothing on the way up takes it for one learner's failure."""


def run(
    method: Method, sample: Sample, workspace: Workspace, time_limit: float | None = None
) -> Cell:
    true_models, estimands = sample.true_models, method.estimands(sample.binary)
    # Its own arrays, so that an estimator that edits them cannot disturb the next.
    sample = replace(
        sample,
        treatment=sample.treatment.copy(),
        outcome=sample.outcome.copy(),
        rows=sample.rows.copy(),
        copies=sample.copies.copy(),
        clusters=None if sample.clusters is None else sample.clusters.copy(),
        true_models=true_models if method.sees_truth else None,
    )
    workspace.begin()
    start, answers = process_time(), None
    try:
        with _deadline(time_limit), warnings.catch_warnings(action="ignore"):
            answers = {name: _answer(method, sample, name, workspace) for name in estimands}
    except _OutOfTime:
        answers = None
    seconds = process_time() - start + workspace.borrowed_seconds
    if answers is None or (time_limit and seconds > time_limit):
        reason = f"it exceeded the time limit of {time_limit:g} seconds"
        return Cell(dict.fromkeys(estimands, reason), seconds, {})
    finite = {name: float(v) for name, v in workspace.diagnostics.items() if math.isfinite(v)}
    truths = {
        name: float((true_models.treated - true_models.untreated)[answer.among].mean())
        for name, answer in answers.items()
        if true_models and ESTIMANDS[name].per_replicate and isinstance(answer, Estimate)
    }
    return Cell(answers, seconds, finite, truths)


def _answer(method: Method, sample: Sample, estimand: str, workspace: Workspace) -> Estimate | str:
    try:
        if indicators(sample.treatment).sum(axis=0).min() < 2:
            raise EstimationError("one arm has a single person, so its variance is unknown")
        with global_streams(sample.seed, sample.replicate, "estimator"):
            answer = method.estimate(sample, estimand, workspace)
        estimate = float(answer.estimate)
        if not math.isfinite(estimate):
            raise EstimationError(f"the estimate is {estimate}")
        if ESTIMANDS[estimand].per_replicate and answer.among is None:
            raise EstimationError(f"an estimate of {estimand} must say which rows it is among")
        # An estimate stands without its SE; measures that need one count their own replicates.
        se = float(answer.se) if answer.se is not None and 0 <= answer.se < math.inf else None
        return replace(answer, estimate=estimate, se=se)
    except (Exception, SystemExit) as error:
        if is_machine_fault(error):
            raise
        return describe(error)


@contextmanager
def _deadline(seconds: float | None) -> Iterator[None]:
    if seconds is None:
        yield
        return
    expired = False

    def expire(*_: object) -> None:
        nonlocal expired
        expired = True
        raise _OutOfTime

    # The limit is on CPU time, so that a busy machine fails nobody. The clock catches idle hangs.
    timers = (
        (signal.ITIMER_PROF, signal.SIGPROF, seconds),
        (signal.ITIMER_REAL, signal.SIGALRM, _IDLE_ALLOWANCE * seconds),
    )
    previous = [signal.signal(alarm, expire) for _, alarm, _ in timers]
    try:
        for timer, _, allowed in timers:
            # It repeats because compiled code can swallow or rewrap the first exception.
            signal.setitimer(timer, allowed, 1.0)
        yield
    finally:
        for (timer, alarm, _), handler in zip(timers, previous, strict=True):
            signal.setitimer(timer, 0)
            signal.signal(alarm, handler)
    if expired:
        raise _OutOfTime
