"""Choose a causal effect estimator by simulation on your own cohort."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plasmode.api import Simulation as Simulation
    from plasmode.api import estimate as estimate
    from plasmode.errors import EstimationError as EstimationError
    from plasmode.errors import InputError as InputError
    from plasmode.estimators.method import Estimate as Estimate
    from plasmode.performance.measures import summarise as summarise
    from plasmode.results import open_results as open_results

# Imported on first use, since every job of the workflow passes through this file.
_HOMES = {
    "Estimate": "estimators.method",
    "EstimationError": "errors",
    "InputError": "errors",
    "Simulation": "api",
    "estimate": "api",
    "open_results": "results",
    "summarise": "performance.measures",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'plasmode' has no attribute '{name}'")
    return getattr(import_module(f"plasmode.{_HOMES[name]}"), name)
