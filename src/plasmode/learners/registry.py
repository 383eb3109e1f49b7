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


def _classifier(module: str, stem: str, cost: float, *packages: str) -> Entry:
    """With no regressor: checking a library then refuses it for a continuous target."""
    entry = _entry(module, stem, cost, *packages)
    return entry._replace(regressor=entry.classifier)


LEARNERS = {
    "mean": _entry("mean", "Mean", 0.01),
    "glm": _entry("glm", "GLM", 0.1),
    "lasso": _entry("lasso", "Lasso", 1),
    "relaxed_lasso": _entry("relaxed_lasso", "RelaxedLasso", 5),
    "ridge": _entry("ridge", "Ridge", 0.5, "scikit-learn"),
    "lda": _classifier("discriminant", "LDA", 0.2, "scikit-learn"),
    "qda": _classifier("discriminant", "QDA", 0.2, "scikit-learn"),
    "svm": _entry("svm", "SVM", 100, "scikit-learn"),
    "mars": _entry("mars", "Mars", 1),
    "random_forest": _entry("forest", "Forest", 8),
    "xgboost": _entry("boosting", "Boosting", 10, "xgboost", "xgboost-cpu"),
    "network": _entry("network", "Network", 20, "jax", "optax"),
    "autoencoder": _entry("autoencoder", "Autoencoder", 20, "jax", "optax"),
}

LIBRARIES = {
    "smooth": ("glm", "lasso", "mars"),
    "nonsmooth": ("random_forest", "xgboost"),
    "all": ("glm", "lasso", "mars", "random_forest", "xgboost"),
}
