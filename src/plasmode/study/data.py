"""The `data` section of a study file."""

from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from plasmode.study.section import Section

Level = bool | int | float | str


class Data(Section):
    path: str | None = None
    dataset: str | None = None
    treatment: str
    outcome: str
    instrument: str | None = None
    cluster: str | None = None
    surrogates: tuple[str, ...] = ()
    treated: Level | None = None
    event: Level | None = None
    missing: Literal["complete_cases", "impute"] | None = None
    na: tuple[Level, ...] = ()
    categorical: tuple[str, ...] = ()
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    value_labels: bool = True

    @field_validator("na", "categorical", "surrogates", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.dataset is None):
            raise ValueError("give either 'path' or 'dataset'")
        if self.treatment == self.outcome:
            raise ValueError("treatment and outcome must be different columns")
        return self
