"""A plasmode generator of boosted trees, which favours no regression formula."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from plasmode.cohort.design import Design
from plasmode.cohort.models import ModelPair, counterfactuals
from plasmode.errors import InputError, NoOverlap
from plasmode.generators.cluster_effects import fit_clustered, without_chance_links
from plasmode.generators.fitted import FittedModels, Predictor, instrument_worlds
from plasmode.generators.resampling import Resampler
from plasmode.learners.folds import assign_folds
from plasmode.streams import seed_for, stream

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort

_FOLDS = 5
_MOST_ROUNDS = 1000
_PATIENCE = 30
_SEPARATING_AUC = 0.99
_BOOSTING = {"max_depth": 3, "eta": 0.05, "subsample": 0.7, "min_child_weight": 5, "nthread": 1}


class Flexible(Resampler):
    packages = ("xgboost", "xgboost-cpu")

    def fit_models(self, cohort: "Cohort", models: ModelPair, seed: int) -> FittedModels:
        frame = cohort.frame
        a, y = frame[cohort.treatment].to_numpy(), frame[cohort.outcome].to_numpy()
        if not models.treatment_model.variables:
            raise InputError("the flexible generator needs a covariate in treatment_model")
        design = Design(models.treatment_model.main_effects(), frame)
        w = design.matrix(frame)
        clusters = cohort.clusters
        groups = np.arange(len(a)) if clusters is None else clusters
        worlds = (w, *instrument_worlds(cohort, design))
        (logits, *by_instrument), held_out, leading = _boost(
            w, a, groups, True, worlds, seed_for(seed, "treatment model")
        )
        concordance = np.searchsorted(np.sort(held_out[a == 0]), held_out[a == 1]).mean()
        if concordance / np.sum(a == 0) > _SEPARATING_AUC:
            [culprit] = design.column_terms[leading]
            raise NoOverlap(
                f"treatment_model separates the arms (look at {culprit}), so there is no overlap "
                "to simulate: remove the variables that determine the treatment",
                culprit,
            )

        design = Design(models.outcome_model.main_effects(), frame)
        worlds = counterfactuals(design, frame, cohort.treatment)
        (untreated, treated), held_out, _ = _boost(
            design.matrix(frame), y, groups, cohort.binary, worlds, seed_for(seed, "outcome model")
        )
        effect = treated - untreated
        if self.effect is not None:
            effect += self.effect - effect.mean()
        residuals, clustering = y - (expit(held_out) if cohort.binary else held_out), ""
        if clusters is not None:
            nothing, own_arm = w[:, :0], untreated + a * (treated - untreated)
            on_treatment = fit_clustered(nothing, a, clusters, True, logits).effects
            on_outcome = fit_clustered(nothing, y, clusters, cohort.binary, own_arm).effects
            on_outcome, clustering = without_chance_links(cohort, on_treatment, on_outcome)
            logits, untreated = logits + on_treatment, untreated + on_outcome
            if not cohort.binary:
                residuals = fit_clustered(nothing, y, clusters, False, held_out).residuals
        return FittedModels(
            treatment=Predictor(logits),
            baseline=Predictor(untreated),
            effect=Predictor(effect),
            residuals=residuals,
            real_propensity=expit(logits),
            description=(
                "Treatment and outcome follow boosted trees, fitted once to the cohort and "
                f"stopped where their cross-validated loss was least.{clustering}"
            ),
            instrument_effect=by_instrument[1] - by_instrument[0] if by_instrument else None,
        )


def _boost(
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    binary: bool,
    worlds: tuple[np.ndarray, ...],
    seed: int,
) -> tuple[list[np.ndarray], np.ndarray, int]:
    """Link-scale predictions for each world, held-out ones, and the column that gains most.

    The first are averaged over folds, so that the truth is a function of the covariates alone.
    """
    import xgboost

    def margin(booster: Any, rows: np.ndarray) -> np.ndarray:
        margins = booster.inplace_predict(rows, iteration_range=(0, best), predict_type="margin")
        return margins.astype(float) * spread + centre

    # xgboost works in single precision, which a large mean would use up.
    centre, spread = (0.0, 1.0) if binary else (y.mean(), y.std())
    target = (y - centre) / spread
    fold = assign_folds(groups, _FOLDS, stream(seed), [y] if binary else [])
    objective = "binary:logistic" if binary else "reg:squarederror"
    settings = _BOOSTING | {"objective": objective, "seed": seed}
    parts = [
        [xgboost.DMatrix(x[rows], target[rows], nthread=1) for rows in (fold != k, fold == k)]
        for k in range(_FOLDS)
    ]
    boosters = [xgboost.Booster(settings, part) for part in parts]
    best, least = 1, np.inf
    for rounds in range(1, _MOST_ROUNDS + 1):
        loss = 0.0
        for booster, (train, test) in zip(boosters, parts, strict=True):
            booster.update(train, rounds - 1)
            loss += float(booster.eval(test).rpartition(":")[2])
        if loss < least:
            best, least = rounds, loss
        if rounds - best >= _PATIENCE:
            break

    held_out = np.empty(len(y))
    for k, booster in enumerate(boosters):
        held_out[fold == k] = margin(booster, x[fold == k])
    averaged = [np.mean([margin(b, world) for b in boosters], axis=0) for world in worlds]
    gains: dict[str, Any] = boosters[0].get_score(importance_type="total_gain")
    return averaged, held_out, int(max(gains, key=gains.__getitem__, default="f0")[1:])
