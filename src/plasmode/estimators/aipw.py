"""Augmented inverse probability weighting."""

from plasmode.estimators.arms import Arms, augmented
from plasmode.estimators.nuisance import Fits, NuisanceMethod
from plasmode.estimators.propensity import Bound, bounded


class AIPW(NuisanceMethod):
    title = "AIPW"

    bound: Bound | None = None

    def arms(self, fits: Fits, among_treated: bool) -> list[Arms]:
        a, y = fits.sample.treatment, fits.sample.outcome
        score = bounded(fits, fits.predict("treatment").predictions, self.bound, among_treated)
        predictions = fits.predict("outcome").predictions
        return [
            augmented(a[rows], y[rows], score[rows], predictions[rows], among_treated)
            for rows in fits.blocks
        ]
