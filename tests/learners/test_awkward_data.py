import numpy as np
import pytest
from learners.smooth_cases import AWKWARD, mean

from plasmode.learners.lasso import LassoClassifier, LassoRegressor
from plasmode.learners.mars import MarsClassifier, MarsRegressor

SMOOTH = LassoRegressor, LassoClassifier, MarsRegressor, MarsClassifier


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", SMOOTH)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_fit_no_worse_than_the_mean(learner, case):
    x, y = AWKWARD[case]
    fitted = mean(learner().fit(x, y), x)
    assert fitted.mean() == pytest.approx(y.mean(), abs=1e-3)
    assert np.mean((y - fitted) ** 2) <= y.var() + 1e-6
