"""A list of values in a scenario's `simulate` section makes one scenario for each."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from math import prod
from typing import Any

from plasmode.errors import InputError
from plasmode.limits import MAX_SCENARIOS
from plasmode.study.model import Scenario

Place = tuple[str, ...]


def expand_grids(scenarios: dict[str, Scenario]) -> dict[str, Scenario]:
    expanded: dict[str, Scenario] = {}
    for template, scenario in scenarios.items():
        axes = dict(_lists(scenario.simulate))
        size = prod(map(len, axes.values()))
        if not size:
            raise InputError(f"scenario '{template}' has an empty list of values")
        if len(expanded) + size > MAX_SCENARIOS:
            raise InputError(f"the study has more than {MAX_SCENARIOS:,} scenarios: split it")
        for values in product(*axes.values()):
            name, simulate = template, deepcopy(scenario.simulate)
            for place, value in zip(axes, values, strict=True):
                _put(simulate, place, value)
                name = _name(name, place[-1], value)
            if name in expanded:
                raise InputError(f"two scenarios are named '{name}'")
            expanded[name] = scenario.model_copy(update={"simulate": simulate})
    return expanded


def _lists(section: dict[str, Any], above: Place = ()) -> Iterator[tuple[Place, list[Any]]]:
    for key, value in section.items():
        if isinstance(value, list):
            yield (*above, key), value
        elif isinstance(value, dict):
            yield from _lists(value, (*above, key))


def _put(section: dict[str, Any], place: Place, value: Any) -> None:
    for key in place[:-1]:
        section = section[key]
    section[place[-1]] = value


def _name(name: str, key: str, value: Any) -> str:
    slot = f"{{{key}}}"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if slot in name:
        return name.replace(slot, text)
    return f"{name}-{key}{'-' if text[:1].isalpha() else ''}{text}"
