"""What the engine's own readers say of a form, quickly enough to follow her typing.

These checks advise. The planner has the last word, in the forecast.
"""

from dataclasses import dataclass, field
from functools import lru_cache

import pandas as pd

from plasmode.app.folders import CohortFolder
from plasmode.app.form import FORMULAS, Form
from plasmode.cohort.design import Design
from plasmode.cohort.formula import Formula
from plasmode.cohort.load import Cohort, prepare, read_source
from plasmode.cohort.models import parse_models
from plasmode.cohort.screen import screen
from plasmode.cohort.syntax import Node, names_in, quote_name
from plasmode.cohort.values import label
from plasmode.commands.init import main_effects
from plasmode.errors import InputError, describe
from plasmode.study.data import Data

_MOST_LEVELS = 10


@dataclass
class Findings:
    """Filled in as far as the first problem with the file or the two roles."""

    problem: InputError | None = None
    rows: int = 0
    columns: tuple[str, ...] = ()
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """What `treated` and `event` could be."""
    cohort: Cohort | None = None
    """Of the treatment and the outcome alone."""
    formulas: dict[str, Formula | InputError] = field(default_factory=dict)
    missing: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Suggestion:
    formulas: tuple[str, str]
    left_out: dict[str, str]


def inspect(folder: CohortFolder, form: Form) -> Findings:
    found = Findings()
    try:
        table = _table(folder, form)
        found.rows, found.columns = len(table.frame), tuple(table.frame.columns.unique())
        found.levels = {
            "treated": table.levels(form.treatment, _MOST_LEVELS),
            "event": table.levels(form.outcome, 2),
        }
        if not {form.treatment, form.outcome} <= set(found.columns):
            return found
        data = _data(form)
        found.cohort = table.prepared(data, ())
    except Exception as error:
        found.problem = _problem(error)
        return found
    found.missing |= found.cohort.missing
    for name in FORMULAS:
        if text := getattr(form, name).strip():
            try:
                formula = _parse(text, name.partition("_")[2], data, found.columns)
                for written, part in formula.parts.items():
                    found.missing |= _check_term(table, data, written, part)
                found.formulas[name] = formula
            except Exception as error:
                found.formulas[name] = _problem(error)
    return found


def suggest(folder: CohortFolder, form: Form) -> Suggestion | InputError:
    """The main effects that `plasmode init` would start from."""
    try:
        table, data = _table(folder, form), _data(form)
        covariates, left_out = screen(table.frame, data)
        return Suggestion(main_effects(table.prepared(data, ()), covariates), left_out)
    except Exception as error:
        return _problem(error)


def _problem(error: Exception) -> InputError:
    """Whatever it is. The form is saved, so a fault that closed the page would do so each time."""
    return InputError(describe(error))


@dataclass(frozen=True, eq=False)
class _Table:
    frame: pd.DataFrame

    def levels(self, name: str, most: int) -> tuple[str, ...]:
        values = self.frame.loc[:, self.frame.columns == name]
        distinct = values.iloc[:, 0].dropna().unique() if values.shape[1] else []
        return tuple(sorted(map(label, distinct))) if len(distinct) <= most else ()

    def prepared(self, data: Data, covariates: tuple[str, ...]) -> Cohort:
        used = self.frame.columns.isin(
            [data.treatment, data.outcome, *covariates, *data.categorical]
        )
        return prepare(self.frame.loc[:, used], data, covariates, seed=0)


def _table(folder: CohortFolder, form: Form) -> _Table:
    source = dict(folder.source)
    if "path" in source:
        source["path"] = str(folder.path / source["path"])
    # The columns are not known until the file is read.
    return _read(Data.parse(source | {"treatment": "?", "outcome": "??"} | form.reading()))


@lru_cache(maxsize=1)
def _read(data: Data) -> _Table:
    _check_term.cache_clear()
    return _Table(read_source(data))


def _data(form: Form) -> Data:
    """Nothing is imputed here: that is slow, and bears on no check."""
    return Data.parse({"path": ""} | form.data() | {"missing": "complete_cases"})


def _parse(text: str, role: str, data: Data, columns: tuple[str, ...]) -> Formula:
    """Beside a partner that cannot be wrong, so that each formula gets its own message."""
    treatment, outcome = quote_name(data.treatment), quote_name(data.outcome)
    pair = {"treatment": f"{treatment} ~ 1", "outcome": f"{outcome} ~ {treatment}", role: text}
    responses = data.treatment, data.outcome
    models = parse_models(pair["treatment"], pair["outcome"], columns, responses)
    return getattr(models, f"{role}_model")


@lru_cache(maxsize=100_000)
def _check_term(table: _Table, data: Data, written: str, part: Node) -> dict[str, int]:
    """Its missing values. Term by term, so that a keystroke costs only the term that it changed."""
    cohort = table.prepared(data, names_in(part))
    Design(Formula(data.outcome, ((written,),), {written: part}), cohort.frame)
    return cohort.missing
