"""A treatment model and an outcome model, checked against the roles of their columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from plasmode.cohort.design import Design
from plasmode.cohort.formula import Formula
from plasmode.cohort.roles import NO_ROLES, Roles
from plasmode.errors import InputError, located


class ModelPair(NamedTuple):
    treatment_model: Formula
    outcome_model: Formula

    @property
    def covariates(self) -> list[str]:
        names = {*self.treatment_model.variables, *self.outcome_model.variables}
        return sorted(names - {self.treatment_model.response})

    def texts(self) -> dict[str, str]:
        return {name: str(formula) for name, formula in self._asdict().items()}


def parse_models(
    treatment_model: str,
    outcome_model: str,
    columns: Sequence[str],
    responses: tuple[str, str] | None = None,
    roles: Roles = NO_ROLES,
) -> ModelPair:
    """`responses` are the treatment and the outcome, where a study has already named them."""
    with located("outcome_model"):
        for_outcome = Formula.parse(outcome_model, columns, exclude=roles.columns)
    with located("treatment_model"):
        others = [for_outcome.response, *roles.columns]
        for_treatment = Formula.parse(treatment_model, columns, exclude=others)
    treatment, outcome = responses or (for_treatment.response, for_outcome.response)
    if for_treatment.response != treatment:
        raise InputError(f"treatment_model must have the treatment, '{treatment}', left of the ~")
    if for_outcome.response != outcome:
        raise InputError(f"outcome_model must have the outcome, '{outcome}', left of the ~")
    if outcome in for_treatment.variables:
        raise InputError(f"treatment_model must not contain the outcome, '{outcome}'")
    if treatment not in for_outcome.variables:
        raise InputError(f"outcome_model must contain the treatment, '{treatment}'")
    models = ModelPair(for_treatment, for_outcome)
    if markers := sorted(set(roles.surrogates).intersection(models.covariates)):
        raise InputError(
            f"'{markers[0]}' is a surrogate, measured after treatment, so it cannot be a "
            "covariate: take it out of the formulas"
        )
    return models


def counterfactuals(
    design: Design, frame: pd.DataFrame, treatment: str
) -> tuple[np.ndarray, np.ndarray]:
    """The design rebuilt with nobody treated and with everybody, so that interactions follow."""
    return design.matrix(frame, {treatment: 0.0}), design.matrix(frame, {treatment: 1.0})
