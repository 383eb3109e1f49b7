"""The COPD generator against its moments, found by integration, and the biases that they imply."""

import numpy as np
import pytest
from scipy import stats

from plasmode.generators.copd import COPD


def slope(outcome, regressor, instrument):
    return np.cov(outcome, instrument)[0, 1] / np.cov(regressor, instrument)[0, 1]


def test_moments_and_large_sample_biases():
    draw = COPD(n=1_000_000, noise_sd=0, direct_effect=0.5).draw(None, 1, 1)
    bmi = stats.truncnorm((16 - 25.62) / 4.61, (40 - 25.62) / 4.61, 25.62, 4.61)
    admitted = np.diff(bmi.cdf([16, 25, 30, 40])) @ [0.4, 0.36, 0.267]
    untreated, treated = stats.norm.cdf(np.array([0.3, 0.8]) / np.hypot(1, 0.3))
    assert draw["x.bmi"].std() == pytest.approx(bmi.std(), abs=0.01)
    assert draw["x.years"].std() == pytest.approx(6.64, abs=0.02)
    assert draw["x.admitted"].mean() == pytest.approx(admitted, abs=0.002)
    by_sputum = draw.groupby("x.sputum").treatment.mean()
    assert by_sputum.tolist() == pytest.approx([untreated, treated], abs=0.003)

    measured = 1.335 * draw["x.bmi"] + 0.493 * draw["x.years"] + 14.007 * draw["x.admitted"]
    assert measured.std() == pytest.approx(8.05, abs=0.02)
    rest, a = draw.outcome - measured, draw.treatment
    assert slope(rest, a, a) - 3 == pytest.approx(0.549, abs=0.01)
    assert slope(rest, a, draw["x.sputum"]) - 3 == pytest.approx(
        0.5 / (treated - untreated), abs=0.1
    )


def test_noise_is_as_the_paper_states_unless_set():
    draw = COPD(n=50_000).draw(None, 1, 1)
    noise = draw.outcome - np.where(draw.treatment, draw.mean_treated, draw.mean_untreated)
    assert noise.var() == pytest.approx(10, rel=0.03)
