"""The base of every section of a study file."""

from typing import Any, ClassVar, Self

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

    sibling_keys: ClassVar[tuple[str, ...]] = ()
    """Keys written beside this section's own, which another model takes."""

    @classmethod
    def parse(cls, given: Any) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(explain(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        for key, value in given.items():
            if key not in fields and cls.model_config["extra"] == "forbid":
                hint = suggestion(key, [*fields, *cls.sibling_keys])
                raise ValueError(f"unknown key '{key}'. {hint}")
            # pydantic would take true for 1.
            if key in fields and value is True and "bool" not in str(fields[key].annotation):
                raise ValueError(
                    f"'{key}' cannot be true or yes; if that is text, put it in quotes"
                )
        # A section with nothing under it is one that is not there.
        optional = {key for key, field in fields.items() if field.default_factory}
        return {k: value for k, value in given.items() if value is not None or k not in optional}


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
