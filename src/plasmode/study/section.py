"""The base of every section of a study file."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from plasmode.errors import InputError, suggestion


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, given: Any) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(explain(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config["extra"] == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'. {suggestion(key, cls.model_fields)}")
        return given


def explain(error: ValidationError) -> str:
    """The first fault, in the study file's own terms."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"'{place}' is required"
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] in ("model_type", "dict_type"):
        message = f"expected keys with values, but found {fault['input']!r:.80}"
    else:
        message = f"{fault['msg'].removeprefix('Input ')}, but is {fault['input']!r:.80}"
    return f"{place}: {message}" if place else message
