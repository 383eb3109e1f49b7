"""Each design's truths, against large draws analysed with its right regressions."""

import numpy as np
import pytest
from scipy.special import ndtr

from plasmode.errors import InputError
from plasmode.generators.registry import build_generator


def linear(d):
    return [d[f"X{k}"] for k in range(1, 26)] + [d.S1, d.S2]


def interacting(d):
    return [d.X1, d.X2, *(d[f"S{j}"] for j in range(1, 16))]


def nonlinear(d):
    return [*(d[f"X{k}"] for k in range(1, 11)), d.S1, d.S2, d.S3, d.S1 * d.S2 * d.S10]


def downstream(d):
    return [ndtr(d.X1**2), d.X1**2, d.X1, d.S1]


DESIGNS = [
    (linear, {"markers": 3, "noise_sd": 0.1}, (2, 1)),
    (interacting, {"markers": 15, "residual_effect": 1.8}, (3.05, 1.8)),
    (interacting, {"markers": 16, "residual_effect": 0.225}, (1.475, 0.225)),
    (nonlinear, {"markers": 10}, (9.2, 5.6)),
    (downstream, {"interaction": 1}, (6, 3.525)),
    (downstream, {"interaction": 10, "markers": 2}, (24, 15.093)),
]


def draw(name, replicate=1, **settings):
    generator = build_generator({"generator": f"markers_{name}"} | settings)
    population = generator.fit(None, 1)
    frame = generator.draw(population.table, 1, replicate)
    return population, frame.rename(columns=lambda column: column.removeprefix("x."))


@pytest.mark.parametrize(("terms", "settings", "effects"), DESIGNS)
def test_truths(terms, settings, effects):
    population, d = draw(terms.__name__, n=100_000, **settings)
    total, residual = effects
    expected = {"ate": total, "residual_effect": residual}
    expected["proportion_explained"] = 1 - residual / total
    assert population.truth == pytest.approx(expected, abs=5e-4)

    def centred_on_zero(values):
        return abs(values.mean()) < 4 * values.std() / len(values) ** 0.5 + 1e-9

    assert centred_on_zero(d.treatment - d.propensity)
    assert centred_on_zero(d.mean_treated - d.mean_untreated - total)
    x, fits = np.column_stack([np.ones(len(d)), *terms(d)]), []
    for arm, true_mean in enumerate([d.mean_untreated, d.mean_treated]):
        rows = d.treatment == arm
        for weight in 1, d.X1, d.X2:
            assert centred_on_zero((weight * (d.outcome - true_mean))[rows])
        fits.append(x @ np.linalg.lstsq(x[rows], d.outcome[rows])[0])
    assert np.mean(fits[1] - fits[0]) == pytest.approx(residual, rel=0.01, abs=0.005)


def test_the_linear_design_has_poor_overlap_and_fixed_intercepts():
    population, first = draw("linear", n=2000, noise_sd=0.1)
    second = draw("linear", replicate=2, n=2000, noise_sd=0.1)[1]
    assert np.mean(np.abs(first.propensity - 0.5) > 0.49) == pytest.approx(0.6, abs=0.04)
    assert "Poor overlap" in population.notes[0]
    gaps = [(d.S50 - d.S1).groupby(d.treatment).mean() for d in (first, second)]
    np.testing.assert_allclose(*gaps, atol=0.03)


def test_the_interacting_markers_have_the_stated_noise():
    d = draw("interacting", n=20_000)[1].query("treatment == 1")
    np.testing.assert_allclose(d[["S20", "S30"]].cov(), [[9, 3.6], [3.6, 9]], atol=0.4)


def test_a_design_needs_the_markers_that_its_outcome_uses():
    with pytest.raises(InputError, match="markers"):
        draw("nonlinear", n=50, markers=9)
