"""The typed model of a study file. Each generator and method supplies the model of its own keys."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt

from plasmode.study.data import Data
from plasmode.study.layout import Report
from plasmode.study.section import Section


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise ValueError("this names a folder: use letters, digits and . _ + - only")
    return name


def _label(name: str) -> str:
    if not name.strip() or len(name) > 120 or not name.isprintable():
        raise ValueError("a name needs 1 to 120 printable characters")
    return name


def _globs(given: Any) -> Any:
    return [glob.strip() for glob in given.split(",")] if isinstance(given, str) else given


Label = Annotated[str, AfterValidator(_label)]
Globs = Annotated[list[str], BeforeValidator(_globs)]


class Models(Section):
    treatment_model: str | None = None
    outcome_model: str | None = None


class Scenario(Section):
    simulate: dict[str, Any]
    estimate: Models = Field(default_factory=Models)
    replicates: PositiveInt | None = None


class Estimator(Section):
    """Every other key belongs to the method."""

    model_config = ConfigDict(extra="allow")

    method: str
    replicates: PositiveInt | None = None
    scenarios: Globs = Field(default_factory=lambda: ["*"])
    time_limit: PositiveFloat | None = None
    observed_only: bool = False


class Study(Section):
    name: Annotated[str, AfterValidator(_folder_name)]
    seed: int = 1
    replicates: PositiveInt = 500
    replicates_per_job: PositiveInt | None = None
    only: Globs | None = None
    time_limit: PositiveFloat | None = None
    blind: bool = False
    data: Data | None = None
    scenarios: dict[Label, Scenario] = Field(min_length=1)
    estimators: dict[Label, Estimator] = Field(min_length=1)
    report: Report = Field(default_factory=Report)
