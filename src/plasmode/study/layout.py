"""The `report:` section: published figures, and how tables and figures are laid out."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from plasmode.errors import InputError, suggestion
from plasmode.study.section import Section

MEASURES = {
    "mean_estimate": "Mean estimate",
    "bias": "Bias",
    "median_bias": "Median bias",
    "model_se": "Model SE",
    "median_se": "Median SE",
    "empirical_se": "Empirical SE",
    "se_ratio": "Model SE / empirical SE",
    "bvar": "BVar",
    "mse": "MSE",
    "bvar_plus_squared_bias": "BVar + squared bias",
    "rmse": "RMSE",
    "coverage": "Coverage",
    "bias_eliminated_coverage": "Bias-eliminated coverage",
    "power": "Power",
    "failure_rate": "Failure rate",
    "median_seconds": "Median CPU seconds",
}
"""Every performance measure, with its label in a table."""

Names = Annotated[list[str], Field(min_length=1)]


class Row(Section):
    """One measure in a table; its bare name stands for `{measure: name}`."""

    measure: str
    label: str | None = None
    scale: float = Field(default=1, gt=0)
    digits: int | None = Field(default=None, ge=0, le=12)
    published_as: str | None = None
    """What the file of published figures calls this measure, if it has another name there."""

    @field_validator("measure")
    @classmethod
    def _known(cls, measure: str) -> str:
        if measure not in MEASURES:
            raise ValueError(f"unknown measure '{measure}'. {suggestion(measure, MEASURES)}")
        return measure


class Layout(Section):
    """What tables and figures share. Unset lists stand for all that the study has."""

    title: str | None = None
    note: str | None = None
    scenarios: Names | None = None
    estimators: Names | None = None
    estimand: str | None = None


class Table(Layout):
    kind: Literal["performance", "coefficients"] = "performance"
    measures: Annotated[list[Row], Field(min_length=1)] | None = None
    columns: Literal["estimators", "measures"] = "estimators"

    @field_validator("measures", mode="before")
    @classmethod
    def _expand_names(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        return [{"measure": row} if isinstance(row, str) else row for row in given]

    @model_validator(mode="after")
    def _coefficients_have_no_estimators(self) -> Self:
        if self.kind == "coefficients" and (self.measures or self.estimators or self.estimand):
            raise ValueError("a table of coefficients takes no measures, estimators or estimand.")
        return self


class Figure(Layout):
    kind: Literal["errors", "intervals", "zip", "correlations", "coefficients"] = "errors"


class Report(Section):
    published: str | None = None
    citation: str | None = None
    tables: dict[str, Table] = Field(default_factory=dict)
    figures: dict[str, Figure] = Field(default_factory=dict)

    def check(self, scenarios: Sequence[str], estimators: Sequence[str]) -> None:
        """Refuse a layout that names a scenario or an estimator that the study lacks."""
        for section, layouts in (("tables", self.tables), ("figures", self.figures)):
            for name, layout in layouts.items():
                place = f"report.{section}.{name}"
                _check_names(place, "scenario", layout.scenarios or [], scenarios)
                _check_names(place, "estimator", layout.estimators or [], estimators)


def _check_names(place: str, kind: str, named: list[str], known: Sequence[str]) -> None:
    for name in named:
        if name not in known:
            raise InputError(f"{place}: unknown {kind} '{name}'. {suggestion(name, known)}")
        if named.count(name) > 1:
            raise InputError(f"{place}: {kind} '{name}' is listed twice. Remove one.")
