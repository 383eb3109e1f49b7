"""The plasmode generator: regressions fitted to the cohort, with coefficients the study can set."""

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field
from scipy.special import expit

from plasmode.cohort.design import Design
from plasmode.cohort.models import ModelPair, counterfactuals
from plasmode.errors import InputError, NoOverlap, suggestion
from plasmode.generators.cluster_effects import fit_clustered, without_chance_links
from plasmode.generators.fitted import FittedModels, Predictor, instrument_worlds
from plasmode.generators.resampling import Resampler
from plasmode.learners.folds import assign_folds
from plasmode.learners.regression import Regression, coefficient_influence, regress, undetermined
from plasmode.streams import stream
from plasmode.study.section import Section

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort


class ByModel(Section):
    treatment_model: dict[str, float] = Field(default_factory=dict)
    outcome_model: dict[str, float] = Field(default_factory=dict)


class Plasmode(Resampler):
    packages = ("scikit-learn",)

    penalised: bool = False
    coefficients: ByModel = Field(default_factory=ByModel)
    scale: ByModel = Field(default_factory=ByModel)

    def fit_models(self, cohort: "Cohort", models: ModelPair, seed: int) -> FittedModels:
        treatment, real_propensity, on_treatment, push = self._treatment(cohort, models, seed)
        frame, design = cohort.frame, Design(models.outcome_model, cohort.frame)
        x, y = design.matrix(frame), frame[cohort.outcome].to_numpy()
        fit = regress(x, y, cohort.binary)
        residuals = y - fit.predict(x)
        if residuals.std() < 1e-6 * y.std():
            raise InputError(
                "outcome_model predicts every outcome perfectly, which leaves nothing to "
                "simulate: use fewer terms, and none that is made from the outcome"
            )

        treated = np.array([cohort.treatment in terms for terms in design.column_terms])
        untreated_x, treated_x = counterfactuals(design, frame, cohort.treatment)
        if len(unclear := undetermined(fit, x, treated_x - untreated_x)):
            raise InputError(
                f"outcome_model cannot tell {design.columns[unclear[0]]} from its other terms, so "
                "the effect would be arbitrary. Remove any term that restates the treatment, and "
                "any interaction with a level that has only one arm."
            )
        on_outcome, clustering = np.zeros(len(y)), ""
        if cohort.clusters is not None:
            fit, on_outcome, within = fit_clustered(x, y, cohort.clusters, cohort.binary)
            residuals = y - expit(fit.linear(x) + on_outcome) if cohort.binary else within
            on_outcome, clustering = without_chance_links(cohort, on_treatment, on_outcome)
        slopes = self._edited(fit, design, "outcome_model")
        if self.effect is not None:
            own = [k for k, terms in enumerate(design.column_terms) if terms == (cohort.treatment,)]
            if len(own) != 1:
                raise InputError(
                    f"effect sets the coefficient of '{cohort.treatment}', so outcome_model "
                    "needs it once as a term of its own"
                )
            place = "coefficients.outcome_model"
            if any(own == _matching(n, design, place) for n in self.coefficients.outcome_model):
                raise InputError(f"effect and {place} both set '{cohort.treatment}': keep one")
            # relevel() or I(1 - A) can reverse the column, and the effect is of being treated.
            slopes[own[0]] = self.effect / (treated_x - untreated_x)[0, own[0]]

        named = list(zip(design.columns, slopes.tolist(), treated, strict=True))
        without = {"Intercept": fit.intercept} | {name: b for name, b, a in named if not a}
        with_treatment = {name: b for name, b, a in named if a}
        return FittedModels(
            treatment=treatment,
            baseline=Predictor(fit.intercept + untreated_x @ slopes + on_outcome, without),
            effect=Predictor((treated_x - untreated_x) @ slopes, with_treatment),
            residuals=residuals,
            real_propensity=real_propensity,
            description=(
                f"Treatment follows a {'ridge-penalised ' * self.penalised}logistic regression and "
                f"the outcome a {'logistic' if cohort.binary else 'linear'} regression, each "
                f"fitted once to the cohort.{clustering}"
            ),
            instrument_effect=push,
        )

    def _treatment(
        self, cohort: "Cohort", models: ModelPair, seed: int
    ) -> tuple[Predictor, np.ndarray, np.ndarray, np.ndarray | None]:
        """The model, its propensities as fitted, and the clusters' and instrument's parts in it."""
        design = Design(models.treatment_model, cohort.frame)
        x, a = design.matrix(cohort.frame), cohort.frame[cohort.treatment].to_numpy()
        if self.penalised and x.shape[1]:
            fit = _ridge(x, a, seed)
            if np.abs(a - fit.predict(x)).max() < 0.5:
                raise InputError(
                    "treatment_model separates the arms even with a penalty, so there is no "
                    "overlap to simulate: remove the terms that determine the treatment"
                )
        else:
            fit = regress(x, a, binary=True)
            _refuse_separation(fit, x, a, design)
        effects = np.zeros(len(a))
        if cohort.clusters is not None and self.penalised:
            effects = fit_clustered(x[:, :0], a, cohort.clusters, True, fit.linear(x)).effects
        elif cohort.clusters is not None:
            fit, effects, _ = fit_clustered(x, a, cohort.clusters, True)
        slopes = self._edited(fit, design, "treatment_model")
        named = {"Intercept": fit.intercept} | dict(
            zip(design.columns, slopes.tolist(), strict=True)
        )
        worlds = instrument_worlds(cohort, design)
        push = (worlds[1] - worlds[0]) @ slopes if worlds else None
        model = Predictor(fit.intercept + x @ slopes + effects, named)
        return model, expit(fit.linear(x) + effects), effects, push

    def _edited(self, fit: Regression, design: Design, model: str) -> np.ndarray:
        slopes = fit.slopes.copy()
        for pattern, factor in getattr(self.scale, model).items():
            slopes[_matching(pattern, design, f"scale.{model}")] *= factor
        for pattern, value in getattr(self.coefficients, model).items():
            slopes[_matching(pattern, design, f"coefficients.{model}")] = value
        return slopes


def _matching(pattern: str, design: Design, place: str) -> list[int]:
    """The columns that a name or glob picks; `A:X` and `X:A` are the same term."""

    def matches(column: str) -> bool:
        parts, wanted = (text.replace(" ", "").split(":") for text in (column, pattern))
        turns = (parts[k:] + parts[:k] for k in range(len(parts)))
        return sorted(parts) == sorted(wanted) or any(
            fnmatchcase(":".join(turn), ":".join(wanted)) for turn in turns
        )

    found = [place for place, column in enumerate(design.columns) if matches(column)]
    if not found:
        hint = suggestion(pattern, design.columns)
        raise InputError(f"{place}: no coefficient is named '{pattern}'. {hint}")
    return found


def _refuse_separation(fit: Regression, x: np.ndarray, a: np.ndarray, design: Design) -> None:
    """At a true maximum one more Newton step is nil; under separation it never shrinks."""
    step = coefficient_influence(fit, x, a, np.eye(x.shape[1] + 1)).mean(axis=0)
    runaway = np.abs(step[0] + x @ step[1:]) > 0.1
    if runaway.any() or np.abs(a - fit.predict(x)).max() < 0.5:
        sizes = np.abs(step[1:]) * np.ptp(x, axis=0)
        culprits = [
            design.columns[k] for k in np.argsort(-sizes)[:3] if sizes[k] > sizes.max() / 10
        ]
        raise NoOverlap(
            f"treatment_model separates the arms (look at {', '.join(culprits)}): some rows could "
            "only ever be in one arm, so there is no overlap to simulate. Use fewer terms, "
            "or a penalised fit with `penalised: true` under `simulate`. A wild value, such as "
            "a code for missing, can also cause this."
        )


def _ridge(x: np.ndarray, a: np.ndarray, seed: int) -> Regression:
    """Logistic ridge on standardised columns, at the penalty with the least 5-fold deviance."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, PredefinedSplit

    centre, spread = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    folds = assign_folds(np.arange(len(a)), 5, stream(seed, "ridge"), [a])
    search = GridSearchCV(
        LogisticRegression(max_iter=2000, tol=1e-6),
        {"C": np.logspace(-4, 0, 13)},
        scoring="neg_log_loss",
        cv=PredefinedSplit(folds),
    )
    best = search.fit((x - centre) / spread, a).best_estimator_
    slopes = best.coef_[0] / spread
    return Regression(
        float(best.intercept_[0] - centre @ slopes), slopes, np.arange(len(slopes)), True
    )
