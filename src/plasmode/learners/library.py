"""From a study's `library` to learners that are ready to fit."""

import json
from dataclasses import dataclass, is_dataclass
from inspect import Parameter, signature
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from plasmode import plugins
from plasmode.errors import InputError, describe, located, suggestion
from plasmode.learners.base import Classifier, Learner
from plasmode.learners.registry import LEARNERS, LIBRARIES

# A canonical library: one {name: settings} for each learner, in a fixed order.
Library = list[dict[str, dict[str, Any]]]
_UNKNOWN_COST = 10.0


@dataclass(frozen=True)
class Candidate:
    label: str
    name: str
    path: str
    settings: dict[str, Any]

    @property
    def cost(self) -> float:
        return LEARNERS[self.name].cost if self.name in LEARNERS else _UNKNOWN_COST

    @property
    def packages(self) -> tuple[str, ...]:
        return LEARNERS[self.name].packages if self.name in LEARNERS else ()

    def build(self, seed: int) -> Any:
        learner = plugins.load(self.path)(**self.settings)
        parameters = learner.get_params() if hasattr(learner, "get_params") else {}
        if "random_state" in parameters and "random_state" not in self.settings:
            learner.set_params(random_state=seed)
        return learner


def canonical(given: Any) -> Library:
    """Presets expanded and learners sorted, so that their order changes no number."""
    members: dict[str, dict[str, dict[str, Any]]] = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        name, settings = _name_and_settings(item)
        if name in LIBRARIES and settings:
            raise ValueError(f"'{name}' is a set of learners; list them to give them settings")
        if name not in LIBRARIES and name not in LEARNERS and ":" not in name:
            raise ValueError(f"unknown learner '{name}'. {suggestion(name, LEARNERS | LIBRARIES)}")
        for member in LIBRARIES.get(name, (name,)):
            members[json.dumps([member, settings], sort_keys=True, default=str)] = {
                member: settings
            }
    if not members:
        raise ValueError("a library needs at least one learner")
    return [members[key] for key in sorted(members)]


def candidates(library: Library, binary: bool) -> list[Candidate]:
    pairs = [next(iter(member.items())) for member in library]
    names = [name for name, _ in pairs]
    classes = [name.rpartition(":")[2] for name in set(names)]
    found = []
    for name, settings in pairs:
        path, label = name, name.rpartition(":")[2]
        if classes.count(label) > 1:
            label = name
        if name in LEARNERS:
            path = LEARNERS[name].classifier if binary else LEARNERS[name].regressor
        if names.count(name) > 1:
            label += f"({', '.join(f'{key}={settings[key]}' for key in sorted(settings))})"
        found.append(Candidate(label, name, path, settings))
    return found


def check(candidate: Candidate, binary: bool) -> None:
    """Refuse, before any fit, a learner that could not fit this kind of target."""
    with located(f"learner '{candidate.name}'"):
        kind = plugins.load(candidate.path)
        if not isinstance(kind, type) or not (hasattr(kind, "fit") and hasattr(kind, "predict")):
            raise InputError("it is not a class with fit and predict")
        _check_names_and_types(kind, candidate.settings)
        try:
            learner = candidate.build(seed=0)
            # scikit-learn's estimators, like ours, check their settings only when asked or fitted.
            if isinstance(learner, Learner):
                learner.check_settings()
            elif hasattr(learner, "_parameter_constraints"):
                learner._validate_params()
        except (TypeError, ValueError) as error:
            raise InputError(describe(error)) from None
        tags = learner.__sklearn_tags__() if _has_foreign_tags(learner) else None
        if isinstance(learner, Classifier) or (tags and tags.estimator_type == "classifier"):
            if not binary:
                raise InputError(
                    "a classifier cannot fit a continuous outcome: list it under treatment_library"
                )
            if not hasattr(learner, "predict_proba"):
                raise InputError("it gives no probabilities (it has no predict_proba)")


def _has_foreign_tags(learner: Any) -> bool:
    return not isinstance(learner, Learner) and hasattr(learner, "__sklearn_tags__")


def _check_names_and_types(kind: type, settings: dict[str, Any]) -> None:
    parameters = signature(kind).parameters
    takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in parameters.values())
    types = get_type_hints(kind) if is_dataclass(kind) and settings else {}
    for key, value in settings.items():
        if key not in parameters and not takes_any:
            raise InputError(f"unknown setting '{key}'. {suggestion(key, parameters)}")
        try:
            TypeAdapter(types.get(key, Any)).validate_python(value, strict=True)
        except ValidationError as error:
            expected = error.errors()[0]["msg"].removeprefix("Input ")
            raise InputError(f"{key} {expected}, but is {value!r}") from None


def _name_and_settings(item: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(item, str):
        return item, {}
    if isinstance(item, dict) and len(item) == 1:
        [(name, settings)] = item.items()
        if isinstance(settings, dict | None):
            return name, settings or {}
    raise ValueError(f"write a learner as xgboost or {{xgboost: {{rounds: 200}}}}, not {item!r}")
