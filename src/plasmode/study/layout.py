"""The `report:` section: published figures, and how tables and figures are laid out."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from plasmode.errors import InputError, located, suggestion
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
    "median_seconds": "Median CPU seconds",
    "failure_rate": "Failure rate",
    "median_estimate": "Median estimate",
    "lower_quantile": "2.5% quantile",
    "upper_quantile": "97.5% quantile",
    "iqr": "Interquartile range",
    "median_absolute_error": "Median absolute error",
    "median_half_length": "Median half-length",
    "mean_se": "Mean SE",
    "mean_z": "Mean Z",
    "relative_bias": "Relative bias",
    "relative_error": "Mean absolute relative error",
    "mse_plus_variance": "MSE + BVar",
    "flagged_rate": "Flagged rate",
}
"""Every performance measure, with its label in a table."""
MEANS = (
    *("mean_estimate", "bias", "mse", "mse_plus_variance"),
    *("mean_se", "mean_z", "relative_bias", "relative_error"),
)
"""The measures that average one number from each replicate, which therefore has an SD."""
SPREAD, DIAGNOSTIC = "sd/", "diagnostic/"
"""Prefixes that name such an SD, and a diagnostic's mean, where a measure is expected."""


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Names = Annotated[list[str], Field(min_length=1), BeforeValidator(_listed)]


class Row(Section):
    """One measure or diagnostic in a table; a bare name stands for `{measure: name}`."""

    measure: str | None = None
    diagnostic: str | None = None
    label: str | None = None
    scale: float = Field(default=1, gt=0)
    digits: int | None = Field(default=None, ge=0, le=12)
    spread: bool = False
    published_as: str | None = None
    """What the file of published figures calls this measure, if it has another name there."""

    @property
    def name(self) -> str:
        return self.measure or f"{DIAGNOSTIC}{self.diagnostic}"

    @field_validator("measure")
    @classmethod
    def _known(cls, measure: str | None) -> str | None:
        if measure is not None and measure not in MEASURES:
            raise ValueError(f"unknown measure '{measure}'. {suggestion(measure, MEASURES)}")
        return measure

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if bool(self.measure) == bool(self.diagnostic):
            raise ValueError("a row needs either a 'measure' or a 'diagnostic'.")
        if self.spread and self.measure not in MEANS:
            raise ValueError(f"'spread' is for these measures only: {', '.join(MEANS)}.")
        return self


class Layout(Section):
    """What tables and figures share. Unset lists stand for all that the study has."""

    title: str | None = None
    note: str | None = None
    scenarios: Names | None = None
    estimators: Names | None = None
    estimand: Names | None = None
    """Each estimator shows the first of these that it gives."""
    labels: dict[str, str] = Field(default_factory=dict)
    """What to print for a scenario or an estimator."""

    def label(self, name: str) -> str:
        return self.labels.get(name, name)


class Table(Layout):
    kind: Literal["performance", "coefficients"] = "performance"
    measures: Annotated[list[Row], Field(min_length=1)] | None = None
    columns: Literal["estimators", "measures"] = "estimators"
    group_by: Literal["scenario", "estimator"] = "scenario"
    truth: str | None = None
    """An estimand whose true value replaces each estimator's own."""
    flagged: Literal["include", "exclude"] = "include"

    @field_validator("measures", mode="before")
    @classmethod
    def _expand_names(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        return [{"measure": row} if isinstance(row, str) else row for row in given]

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.kind == "coefficients" and (self.measures or self.estimators or self.estimand):
            raise ValueError("a table of coefficients takes no measures, estimators or estimand.")
        if self.group_by == "estimator" and self.columns != "measures":
            raise ValueError("'group_by: estimator' needs 'columns: measures'.")
        if self.flagged == "exclude" and any(row.diagnostic for row in self.measures or []):
            raise ValueError(
                "diagnostics are means over all replicates: "
                "move them to a table without 'flagged: exclude'."
            )
        return self


class Panels(Section):
    """One row of a grid; a bare list stands for `{scenarios: list}`."""

    scenarios: Names
    estimator: str | None = None


class Figure(Layout):
    kind: Literal[
        "errors", "intervals", "zip", "estimates", "balance", "correlations", "coefficients"
    ] = "errors"
    rows: dict[str, Panels] = Field(default_factory=dict)
    """A grid of intervals, by the label of each row; `columns` holds the other labels."""
    columns: Names | None = None
    observed: bool = False
    """Balance in the real data, not the simulated."""

    def row_estimators(self) -> list[str]:
        return [row.estimator or (self.estimators or [""])[0] for row in self.rows.values()]

    @field_validator("rows", mode="before")
    @classmethod
    def _expand_lists(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: row if isinstance(row, dict) else {"scenarios": row} for k, row in given.items()}

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.observed and self.kind != "balance":
            raise ValueError("'observed' is for 'kind: balance' only.")
        if not (self.rows or self.columns):
            return self
        if self.kind != "intervals" or self.scenarios or not (self.rows and self.columns):
            raise ValueError(
                "a grid needs 'kind: intervals', 'rows' and 'columns', and takes no 'scenarios'."
            )
        for label, row in self.rows.items():
            if len(row.scenarios) != len(self.columns):
                raise ValueError(f"row '{label}' needs one scenario for each of the columns.")
            if not row.estimator and len(self.estimators or []) != 1:
                raise ValueError(f"row '{label}' needs an 'estimator', or list one for the figure.")
        return self


class Report(Section):
    published: str | None = None
    citation: str | None = None
    tables: dict[str, Table] = Field(default_factory=dict)
    figures: dict[str, Figure] = Field(default_factory=dict)

    def check(self, scenarios: Sequence[str], estimators: Sequence[str]) -> None:
        """Refuse a layout that names a scenario or an estimator that the study lacks."""
        for place, layout in self._layouts():
            with located(place):
                _check_patterns("scenario", layout.scenarios or [], scenarios)
                _check_patterns("estimator", layout.estimators or [], estimators)
                _check_names("scenario or estimator", layout.labels, [*scenarios, *estimators])
                if isinstance(layout, Figure):
                    _check_names("estimator", layout.row_estimators(), estimators)
                    for row in layout.rows.values():
                        _check_names("scenario", row.scenarios, scenarios)

    def check_estimands(
        self, given: Mapping[str, Collection[str]], truths: Mapping[str, Collection[str]]
    ) -> None:
        """Refuse a layout that could only be blank.

        `given` holds every estimator's estimands, and `truths` those that each scenario knows.
        """
        for place, layout in self._layouts():
            shown = select(layout.estimators or list(given), list(given))
            if isinstance(layout, Figure) and layout.rows:
                shown = layout.row_estimators()
            offered = sorted({estimand for name in shown for estimand in given[name]})
            for estimand in layout.estimand or []:
                if estimand not in offered:
                    raise InputError(
                        f"{place}: none of its estimators gives '{estimand}'. "
                        f"Add it to an estimator's 'estimand', or choose from {', '.join(offered)}."
                    )
            if isinstance(layout, Table) and layout.truth:
                for name in select(layout.scenarios or list(truths), list(truths)):
                    if name in truths and layout.truth not in truths[name]:
                        raise InputError(
                            f"{place}: scenario '{name}' has no true '{layout.truth}'. "
                            f"Choose 'truth' from {', '.join(truths[name])}."
                        )

    def _layouts(self) -> Iterator[tuple[str, Layout]]:
        yield from ((f"report.tables.{name}", table) for name, table in self.tables.items())
        yield from ((f"report.figures.{name}", figure) for name, figure in self.figures.items())


def select(patterns: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names that the globs match, glob by glob. A name that matches nothing stays."""
    found: list[str] = []
    for pattern in patterns:
        matches = [] if pattern in known else [n for n in known if fnmatchcase(n, pattern)]
        found += matches or [pattern]
    return list(dict.fromkeys(found))


def _check_patterns(kind: str, patterns: list[str], known: Sequence[str]) -> None:
    _check_names(kind, select(patterns, known), known)
    for pattern in patterns:
        if patterns.count(pattern) > 1:
            raise InputError(f"{kind} '{pattern}' is listed twice. Remove one.")


def _check_names(kind: str, named: Collection[str], known: Sequence[str]) -> None:
    for name in named:
        if name not in known:
            raise InputError(f"unknown {kind} '{name}'. {suggestion(name, known)}")
