"""G-computation: the mean of the outcome model's predictions under each treatment."""

import numpy as np

from plasmode.estimators.arms import Arms, target_weights
from plasmode.estimators.nuisance import Fits, NuisanceMethod
from plasmode.learners.regression import coefficient_influence


class GComputation(NuisanceMethod):
    title = "G-computation"
    roles = ("outcome",)

    def arms(self, fits: Fits, among_treated: bool) -> list[Arms]:
        sample = fits.sample
        predictions, regression = fits.predict("outcome")
        target = target_weights(sample.treatment, among_treated)
        means = (target * predictions).mean(axis=0)
        if regression is None:
            return [Arms(means, None)]

        x, *worlds = sample.outcome_features(self.features)
        slopes = target * (predictions * (1 - predictions) if sample.binary else np.ones(2))
        gradient = np.column_stack(
            [np.r_[slope.sum(), slope @ x_a] for slope, x_a in zip(slopes.T, worlds, strict=True)]
        )
        through_fit = coefficient_influence(regression, x, sample.outcome, gradient / len(x))
        return [Arms(means, target * (predictions - means) + through_fit, ddof=0)]
