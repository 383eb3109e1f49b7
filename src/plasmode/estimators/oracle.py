"""AIPW with the generator's own models: what is possible when nothing has to be learned."""

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimators.arms import augmented, contrast
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace


class Oracle(Method):
    title = "AIPW with the true models"
    control = True
    sees_truth = True

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        if sample.true_models is None:
            raise EstimationError("the oracle needs the true models, which only a simulation has")
        score, *means = sample.true_models
        predictions = np.column_stack(means)
        arms = augmented(sample.treatment, sample.outcome, score, predictions, estimand == "att")
        return contrast(sample, estimand, [[arms]])
