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
}


def build_generator(simulate: Mapping[str, Any]) -> Generator:
    settings = dict(simulate)
    name = str(settings.pop("generator", "plasmode"))
    found = plugins.load(plugins.import_path(name, GENERATORS, "generator"))
    if not isinstance(found, type) or not issubclass(found, Generator):
        raise InputError(f"'{name}' is not a Generator")
    return found.parse(settings)
