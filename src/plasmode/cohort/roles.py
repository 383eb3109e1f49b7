"""Columns that are neither treatment, outcome nor covariate."""

import re
from collections.abc import Sequence
from fnmatch import translate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plasmode.cohort.formula import run_of
from plasmode.errors import InputError, suggestion
from plasmode.study.data import Data

if TYPE_CHECKING:
    import pandas as pd


class Roles(NamedTuple):
    instrument: str | None = None
    cluster: str | None = None
    surrogates: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return [*filter(None, (self.instrument, self.cluster)), *self.surrogates]


NO_ROLES = Roles()


def find_roles(data: Data, columns: Sequence[str]) -> Roles:
    """The columns that `data` names, each of which must exist and have one role."""
    known, role_of = dict.fromkeys(columns), dict[str, str]()
    keys = ("treatment", "outcome", "instrument", "cluster")
    named = [(key, name) for key in keys if (name := getattr(data, key)) is not None]
    markers = {name for pattern in data.surrogates for name in _matching(pattern, known)}
    for role, name in [*named, *(("surrogates", name) for name in sorted(markers))]:
        if name not in known:
            raise InputError(f"data.{role}: there is no column '{name}'. {suggestion(name, known)}")
        if role_of.setdefault(name, role) != role:
            raise InputError(f"data.{role} takes in '{name}', which is already the {role_of[name]}")
    return Roles(data.instrument, data.cluster, tuple(sorted(markers)))


def cluster_codes(frame: "pd.DataFrame", roles: Roles) -> np.ndarray | None:
    """Each row's cluster, numbered in order of appearance so that its spelling changes nothing."""
    return frame[roles.cluster].factorize()[0] if roles.cluster else None


def _matching(pattern: str, columns: dict[str, None]) -> list[str]:
    """A name, a run such as g1..g500, or a glob. One that matches nothing stands for itself."""
    if pattern in columns:
        return [pattern]
    if run := run_of(pattern):
        return run
    return list(filter(re.compile(translate(pattern)).match, columns)) or [pattern]
