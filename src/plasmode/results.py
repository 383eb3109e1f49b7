"""A study's results folder: all that the summary and the report are made from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import pandas as pd

from plasmode.errors import InputError
from plasmode.files import FORMAT_VERSION, check_version

_TABLES = ("estimates", "diagnostics", "observed", "observed_diagnostics")


class DataRecord(TypedDict):
    source: str
    """The file's name without its folder, the data set's name, or '' with no cohort."""
    checksum: str
    credit: str
    treatment: str
    outcome: str
    treated: str
    """The level of the treatment column that counts as treated."""
    event: str | None
    """The level of a binary outcome that counts as the event; None if it is continuous."""
    instrument: str | None
    cluster: str | None
    surrogates: int
    """How many there are."""
    rows_read: int
    rows_used: int
    missing_policy: str | None
    missing: dict[str, int]
    """Missing values as read, for each column in use that has any."""
    correlations: dict[str, Any]
    """From `performance.fidelity.correlations`, over the covariates that any scenario uses."""


class ScenarioRecord(TypedDict):
    generator: str
    method: str
    """One or two plain sentences on how the generator makes a draw."""
    treatment_assignment: str
    """`redrawn`, `fixed` or `observed`."""
    rows: int
    simulate: dict[str, str]
    """`treatment_model` and `outcome_model`, expanded; `estimate` likewise."""
    estimate: dict[str, str]
    truth: dict[str, float]
    coefficients: dict[str, dict[str, float]]
    """`treatment_model` and `outcome_model`, each by term; empty unless they are regressions."""
    overlap: dict[str, float]
    """Of the true propensities: `mean`, `p01`, `median`, `p99` and `share_extreme`."""
    notes: list[str]
    """Cautions for the reader, such as poor overlap."""
    replicates: dict[str, int]
    """How many this run asked of each estimator."""
    fidelity: dict[str, Any]
    """From `performance.fidelity.compare`."""


class EstimatorRecord(TypedDict):
    settings: dict[str, Any]
    description: str
    """A phrase such as 'TMLE with glm, lasso and mars, double cross-fit'."""
    estimands: list[str]
    control: bool
    """True of the simulation's own controls, which never compete in the verdict."""


class Provenance(TypedDict):
    format_version: int
    name: str
    study: dict[str, Any]
    """The resolved study; `seed`, `blind` and the `report` section are in here."""
    data: DataRecord
    scenarios: dict[str, ScenarioRecord]
    estimators: dict[str, EstimatorRecord]
    published: list[dict[str, Any]]
    """The rows of the file that `report.published` names."""
    partial: list[str]
    """Why these results are less than the study file asks for; empty if they are whole."""
    versions: dict[str, str]
    stamps: dict[str, str]
    """For each table of `Results`, the stamp of the file that belongs here."""


@dataclass(frozen=True)
class Results:
    provenance: Provenance
    estimates: pd.DataFrame
    """scenario, replicate, estimator, estimand, estimate, se, lower, upper, truth, seconds,
    status, message. A failed row has no numbers; an estimator without theory has no interval."""
    diagnostics: pd.DataFrame
    """scenario, estimator, diagnostic, mean, mcse, replicates."""
    observed: pd.DataFrame
    """scenario, estimator, estimand, estimate, se, lower, upper, status, message."""
    observed_diagnostics: pd.DataFrame
    """As `diagnostics`, for the real data."""


def open_results(folder: str | Path) -> Results:
    """Read `results/<name>/`, as stored by this release or any earlier one."""
    folder = Path(folder)
    try:
        provenance = json.loads((folder / "provenance.json").read_text(encoding="utf-8"))
        check_version(provenance.get("format_version", FORMAT_VERSION), folder)
        names = [name for name in _TABLES if name in provenance["stamps"]]
        tables = {name: pd.read_parquet(folder / f"{name}.parquet") for name in names}
    except InputError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} holds no readable results: {error}") from None
    for name, table in tables.items():
        if table.attrs.get("stamp") != provenance["stamps"][name]:
            raise InputError(
                f"In {folder}, {name}.parquet and provenance.json come from different versions of "
                "the study. Run the study, or `plasmode report` on its file, to bring them in line."
            )
    if provenance["format_version"] == 1:
        provenance["data"] |= {"instrument": None, "cluster": None, "surrogates": 0}
        tables["diagnostics"].insert(4, "mcse", float("nan"))
        tables["observed_diagnostics"] = tables["diagnostics"].iloc[:0]
    return Results(provenance, **tables)
