"""From a table to the cohort that a study uses."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from plasmode.cohort.cells import parse_columns
from plasmode.cohort.columns import Column, identify, interpret
from plasmode.cohort.datasets import dataset, read_dataset
from plasmode.cohort.grid import check_size, clean_text
from plasmode.cohort.read import read_table
from plasmode.cohort.roles import Roles, cluster_codes, find_roles
from plasmode.cohort.values import label, yes_or_no
from plasmode.errors import InputError, suggestion
from plasmode.limits import MIN_CLUSTERS
from plasmode.study.data import Data, Level


@dataclass(frozen=True, eq=False)
class Cohort:
    """`treated` and `event` are the levels coded 1; `missing` counts blanks in the rows read."""

    frame: pd.DataFrame
    treatment: str
    outcome: str
    binary: bool
    treated: str
    event: str | None
    rows_read: int
    missing: dict[str, int]
    roles: Roles

    @property
    def clusters(self) -> np.ndarray | None:
        return cluster_codes(self.frame, self.roles)

    def checksum(self, columns: Iterable[str] | None = None) -> str:
        digest = sha256()
        for name in sorted(set(self.frame.columns if columns is None else columns)):
            column = self.frame[name]
            is_category = column.dtype.name == "category"
            levels = list(column.cat.categories) if is_category else None
            digest.update(json.dumps([name, len(column), levels]).encode())
            digest.update((column.cat.codes if is_category else column).to_numpy("<f8").tobytes())
        return digest.hexdigest()


def read_source(data: Data) -> pd.DataFrame:
    return read_dataset(data.dataset, data) if data.dataset else read_table(str(data.path), data)


def source_name(data: Data) -> str:
    return dataset(data.dataset).title if data.dataset else Path(str(data.path)).name


def credit(data: Data) -> str:
    """The citation that a named dataset asks for; empty for the user's own file."""
    return dataset(data.dataset).credit if data.dataset else ""


def usable_columns(table: pd.DataFrame, data: Data) -> tuple[list[str], dict[str, str]]:
    """The columns that could be covariates, and for each of the others the reason why not."""
    usable, refused = [], {}
    table = _placed(table)
    for name in table.columns.unique().difference([data.treatment, data.outcome], sort=False):
        try:
            _columns(table.loc[:, [name]], data, [name])
            usable.append(name)
        except InputError as error:
            refused[name] = str(error)
    return usable, refused


def prepare(table: pd.DataFrame, data: Data, covariates: Sequence[str], seed: int) -> Cohort:
    treatment, outcome = data.treatment, data.outcome
    table = _placed(table)
    roles = find_roles(data, list(table.columns))
    names = list(dict.fromkeys([treatment, outcome, *covariates, *roles.columns]))
    for name in (*names, *data.categorical):
        if name not in table.columns:
            raise InputError(f"There is no column '{name}'. {suggestion(name, table.columns)}")
    check_size(len(table), len(names))
    columns = _columns(table, data, names)
    columns[treatment], treated = _indicator(
        table[treatment], columns[treatment], data.treated, "treated"
    )
    event = None
    binary = (
        data.event is not None
        or isinstance(columns[outcome], pd.Categorical)
        or len(_levels(columns[outcome])) == 2
    )
    if binary:
        columns[outcome], event = _indicator(table[outcome], columns[outcome], data.event, "event")
    for name in filter(None, (roles.instrument, *roles.surrogates)):
        columns[name] = _numeric(name, columns[name])
    missing = {name: count for name in names if (count := int(pd.isna(columns[name]).sum()))}
    if missing:
        columns = _without_gaps(columns, missing, data, seed)
    for name in filter(None, (treatment, outcome, roles.instrument)):
        if len(_levels(columns[name])) < 2:
            raise InputError(
                f"Column '{name}' does not vary in the {len(columns[name]):,} rows that can be "
                "used. Check the column, and the missing values in the others."
            )
    if roles.cluster:
        _check_clusters(roles.cluster, columns[roles.cluster])
    frame = pd.DataFrame(columns)
    return Cohort(frame, treatment, outcome, binary, treated, event, len(table), missing, roles)


def _numeric(name: str, column: Column) -> np.ndarray:
    """An instrument or a surrogate. Of two levels, the later in the alphabet is 1."""
    if isinstance(column, np.ndarray):
        return column
    if len(column.categories) > 2:
        raise InputError(
            f"Column '{name}' has {len(column.categories)} levels, but an instrument or a "
            "surrogate must be a number or have two levels. Recode it."
        )
    return np.where(pd.isna(column), np.nan, column.codes)


def _check_clusters(name: str, column: Column) -> None:
    count = len(_levels(column))
    if count < MIN_CLUSTERS:
        raise InputError(
            f"data.cluster: '{name}' has {count} clusters, and a variance between them needs "
            f"{MIN_CLUSTERS} or more. Remove data.cluster, and use '{name}' as a covariate."
        )
    if count == len(column):
        raise InputError(f"data.cluster: every row has its own '{name}'. Name the group instead.")


def _placed(table: pd.DataFrame) -> pd.DataFrame:
    """The table with text names, and an index that says where each row is to be found."""
    table = table.rename(columns=str)
    if table.index.name != "line":
        table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    return table


def _columns(table: pd.DataFrame, data: Data, names: list[str]) -> dict[str, Column]:
    copies = Counter(table.columns)
    for name in names:
        if copies[name] > 1:
            raise InputError(f"{copies[name]} columns are named '{name}'. Rename all but one.")
    # One at a time, so that a column's reading never depends on which others the study uses.
    # What read_table left as text, after weighing the whole file, is not read another way here.
    point_is_usual = table.index.name != "line"
    parsed = {name: parse_columns([table[name]], data, point_is_usual)[0] for name in names}
    columns = {
        name: identify(name, cells, table.index)
        if name == data.cluster
        else interpret(name, cells, table.index, name in data.categorical)
        for name, cells in parsed.items()
    }
    for name, column in columns.items():
        if pd.isna(column).all():
            raise InputError(f"Column '{name}' has no values. Leave it out of the formulas.")
    return columns


def _levels(column: Column) -> list[float | str]:
    if isinstance(column, pd.Categorical):
        return list(column.categories)
    return np.unique(column[~np.isnan(column)]).tolist()


def _indicator(
    written: pd.Series, column: Column, chosen: Level | None, key: str
) -> tuple[np.ndarray, str]:
    """The column as 0 and 1, and the level coded 1 as the table spells it."""

    def spelled(level: float | str) -> str:
        return label(written.iloc[np.argmax(column == level)]).strip()

    levels = _levels(column)
    shown = ", ".join(f"'{spelled(level)}'" for level in levels[:6]) + ", ..." * (len(levels) > 6)
    if len(levels) != 2:
        needs = "A treatment" if key == "treated" else "An outcome of text, or with data.event,"
        rarest = pd.Series(column).value_counts().index[-1]
        place = f"{written.index.name} {written.index[np.argmax(column == rarest)]}"
        raise InputError(
            f"{needs} must have two values, but '{written.name}' has {len(levels):,}: {shown}. "
            f"See '{spelled(rarest)}' in {place}. Recode the column, remove any row of totals, "
            "or list the values that mean missing under data.na."
        )
    coded = levels == [0, 1]
    if chosen is None and not coded:
        meaning = "the treated" if key == "treated" else "the event"
        raise InputError(
            f"Column '{written.name}' holds {shown}. Set data.{key} to the one for {meaning}."
        )
    matching = [
        level for level in levels if _is_level(1 if chosen is None else chosen, level, coded)
    ]
    if len(matching) != 1:
        raise InputError(
            f"data.{key} is '{chosen}', but '{written.name}' holds {shown}. "
            "Give one of those, in quotes."
        )
    return np.where(pd.isna(column), np.nan, column == matching[0]), spelled(matching[0])


def _is_level(chosen: Level, level: float | str, coded: bool) -> bool:
    """YAML turns a bare yes into True, and a column of yes and no is `coded` 1 and 0."""
    word = clean_text(label(chosen))
    if coded and yes_or_no(word) is not None:
        return yes_or_no(word) == level
    if isinstance(chosen, bool):
        return yes_or_no(label(level)) == chosen
    return word == label(level)


def _without_gaps(
    columns: dict[str, Column], missing: dict[str, int], data: Data, seed: int
) -> dict[str, Column]:
    required = tuple(filter(None, (data.treatment, data.outcome, data.instrument, data.cluster)))
    needed = required if data.missing == "impute" else missing
    keep = ~np.any([pd.isna(columns[name]) for name in needed], axis=0)
    if data.missing is None:
        worst = Counter(missing).most_common(20)
        counts = ", ".join(f"{name}: {count:,}" for name, count in worst)
        raise InputError(
            f"{(~keep).sum():,} of {len(keep):,} rows have missing values "
            f"({counts}{', ...' * (len(missing) > len(worst))}). Set data.missing to "
            "complete_cases to drop those rows, or to impute to fill in the covariates."
        )
    if not keep.any():
        raise InputError("Every row has a missing value. Leave out the emptiest columns.")
    kept = {name: column[keep] for name, column in columns.items()}
    for name, column in kept.items():
        if pd.isna(column).all():
            raise InputError(f"Column '{name}' has no values in the rows kept. Leave it out.")
        if isinstance(column, pd.Categorical):
            kept[name] = column.remove_unused_categories()
    if data.missing == "complete_cases":
        return kept
    from plasmode.cohort.impute import impute

    predictors = {name: column for name, column in kept.items() if name != data.cluster}
    return kept | impute(predictors, required, seed)
