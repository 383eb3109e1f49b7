"""The built-in learners. A new one is a module with a regressor and a classifier, and a line."""

from typing import NamedTuple


class Entry(NamedTuple):
    regressor: str
    classifier: str
    cost: float
    """Rough CPU seconds for one fit on a million values, for sizing cluster jobs."""
    packages: tuple[str, ...] = ()
    """Other projects' packages whose version can change its predictions."""


def _entry(module: str, stem: str, cost: float, *packages: str) -> Entry:
    prefix = f"plasmode.learners.{module}:{stem}"
    return Entry(f"{prefix}Regressor", f"{prefix}Classifier", cost, packages)


LEARNERS = {
    "glm": _entry("glm", "GLM", 0.1),
    "lasso": _entry("lasso", "Lasso", 1),
    "mars": _entry("mars", "Mars", 1),
    "random_forest": _entry("forest", "Forest", 8),
    "xgboost": _entry("boosting", "Boosting", 10, "xgboost", "xgboost-cpu"),
}

LIBRARIES = {
    "smooth": ("glm", "lasso", "mars"),
    "nonsmooth": ("random_forest", "xgboost"),
    "all": ("glm", "lasso", "mars", "random_forest", "xgboost"),
}
