"""A user's own estimator, written as a plain function."""

from collections.abc import Mapping
from inspect import signature
from numbers import Real
from typing import Any

from pydantic import Field

from plasmode import plugins
from plasmode.errors import EstimationError, InputError
from plasmode.estimands import ESTIMANDS
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace


class Function(Method):
    """Calls `function(sample, **options)`: an estimate and its SE, or those for each estimand."""

    offers = tuple(ESTIMANDS)

    function: str
    options: dict[str, Any] = Field(default_factory=dict)

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        function = plugins.load(self.function)
        answer = workspace.share(repr(self), lambda: function(sample, **self.options))
        if isinstance(answer, Mapping) or len(self.estimand) > 1:
            answer = answer.get(estimand) if isinstance(answer, Mapping) else None
        match answer:
            case Estimate():
                return answer
            case Real() as estimate:
                return Estimate(float(estimate))
            case [Real() as estimate, Real() | None as se]:
                return Estimate(float(estimate), None if se is None else float(se))
        raise EstimationError(
            "the function must return an estimate or (estimate, se); "
            "with several estimands, a dict of those by estimand"
        )

    def check(self, binary: bool) -> None:
        super().check(binary)
        try:
            signature(plugins.load(self.function)).bind(None, **self.options)
        except TypeError as error:
            raise InputError(f"cannot call {self.function}(sample, ...): {error}") from None

    def describe(self) -> str:
        return f"The function {self.function}"

    def warm_up(self, sample: Sample) -> None:
        plugins.load(self.function)
