"""The built-in generators. A new one is a module with a `Generator`, and a line here."""

from collections.abc import Mapping
from typing import Any

from plasmode import plugins
from plasmode.errors import InputError
from plasmode.generators.generator import Generator

GENERATORS = {
    "plasmode": "plasmode.generators.plasmode:Plasmode",
    "flexible": "plasmode.generators.flexible:Flexible",
    "parametric": "plasmode.generators.parametric:Parametric",
    "copd": "plasmode.generators.copd:COPD",
    "two_level": "plasmode.generators.two_level:TwoLevel",
    "markers_linear": "plasmode.generators.marker_designs:Linear",
    "markers_interacting": "plasmode.generators.marker_designs:Interacting",
    "markers_nonlinear": "plasmode.generators.marker_designs:Nonlinear",
    "markers_downstream": "plasmode.generators.marker_designs:Downstream",
}


def build_generator(simulate: Mapping[str, Any]) -> Generator:
    settings = dict(simulate)
    name = str(settings.pop("generator", "plasmode"))
    found = plugins.load(plugins.import_path(name, GENERATORS, "generator"))
    if not isinstance(found, type) or not issubclass(found, Generator):
        raise InputError(f"'{name}' is not a Generator")
    return found.parse(settings)
