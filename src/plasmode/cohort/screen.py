"""A first choice of covariates from a table that holds more than covariates."""

import numpy as np
import pandas as pd

from plasmode.cohort.load import prepare, usable_columns
from plasmode.cohort.roles import NO_ROLES, find_roles
from plasmode.learners.regression import regress
from plasmode.study.data import Data

_MOST_MISSING = 0.2
_GIVEAWAY = 0.8
"""The share of a binary target's deviance that no true confounder explains alone."""
_EXACT = 0.999
_IDENTIFIERS = r"(?i)(.*[ _.])?(id|ptid|seqn|mrn|row|index)"


def screen(table: pd.DataFrame, data: Data) -> tuple[list[str], dict[str, str]]:
    """The columns to start from, and for each of the others the reason it is left out."""
    table = table.drop(columns=find_roles(data, list(table.columns)).columns)
    data = data.model_copy(update=NO_ROLES._asdict())
    usable, left_out = usable_columns(table, data)
    is_identifier = pd.Series(usable, usable, dtype=str).str.fullmatch(_IDENTIFIERS)
    complete = data.model_copy(update={"missing": "complete_cases"})
    for name in usable:
        column = table[name]
        if (share := column.isna().mean()) > _MOST_MISSING:
            left_out[name] = f"{share:.0%} missing"
        elif column.nunique() < 2:
            left_out[name] = "the same for everyone"
        elif column.is_unique and (is_identifier[name] or _counts_rows(column)):
            left_out[name] = "an identifier"
        elif role := _gives_away(table, complete, name):
            left_out[name] = f"all but determines the {role}"
    kept = [name for name in usable if name not in left_out]
    for name in _parts_of_outcome(table, complete, kept):
        left_out[name] = "with other columns, determines the outcome"
    return [name for name in kept if name not in left_out], left_out


def _counts_rows(column: pd.Series) -> bool:
    whole = column.dtype.kind == "f" and (column % 1 == 0).all()
    return whole and (column.is_monotonic_increasing or np.ptp(column) == len(column) - 1)


def _gives_away(table: pd.DataFrame, data: Data, name: str) -> str | None:
    cohort = prepare(table[[data.treatment, data.outcome, name]], data, [name], seed=0)
    x = pd.get_dummies(cohort.frame[[name]], drop_first=True).to_numpy(float)
    targets = {"treatment": data.treatment} | ({"outcome": data.outcome} if cohort.binary else {})
    for role, target in targets.items():
        y = cohort.frame[target].to_numpy()
        fitted, null = (
            -np.log(np.maximum(1 - np.abs(y - p), 1e-300)).sum()
            for p in (regress(x, y, binary=True).predict(x), y.mean())
        )
        if 1 - fitted / null > _GIVEAWAY:
            return role
    return None


def _parts_of_outcome(table: pd.DataFrame, data: Data, names: list[str]) -> list[str]:
    """A change score is exactly its later measurement less its earlier; drop the larger part."""
    outcome = prepare(table, data, [], seed=0)
    if outcome.binary or table[data.outcome].dtype.kind != "f":
        return []
    numbers = table[[data.outcome, *names]].select_dtypes("number").dropna(subset=data.outcome)
    y, x = numbers.pop(data.outcome).to_numpy(), numbers.fillna(numbers.mean())
    dropped = []
    while 0 < x.shape[1] < len(x) / 2:
        values = x.to_numpy(float)
        fit = regress(values, y, binary=False)
        if np.var(y - fit.predict(values)) > (1 - _EXACT) * np.var(y):
            break
        dropped.append(x.columns[np.argmax(np.abs(fit.slopes) * values.std(axis=0))])
        x = x.drop(columns=dropped[-1])
    return dropped
