import os
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from learners.smooth_cases import AWKWARD, REGRESSIONS, R, mean, uniform

from plasmode.cohort.datasets import read_dataset
from plasmode.learners.mars import MarsClassifier, MarsRegressor
from plasmode.learners.splines.earth_knots import KNOT, Parent, SortedColumns
from plasmode.learners.splines.pruning import deletions


def squares(columns, y):
    design = np.column_stack(columns)
    return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)


@pytest.mark.parametrize("r", REGRESSIONS["earth"], ids=lambda r: f"degree {r['degree']}")
def test_size_and_loss_are_close_to_earths(r):
    u = uniform(2000, 31)
    x = np.column_stack([u[:, :15], u[:, 15:30] < 0.4])
    y = 4 * np.abs(x[:, 0] - 0.5) + 3 * np.maximum(x[:, 1] - 0.3, 0) * x[:, 15]
    y += 0.3 * x[:, 2:].sum(axis=1) + 2 * (u[:, 30] - 0.5)
    fit = MarsRegressor(search="earth", degree=r["degree"]).fit(x[:1000], y[:1000])
    errors = (y - fit.predict(x)) ** 2
    assert max(map(len, fit.model_.terms)) == r["degree"]
    assert len(fit.model_.terms) == pytest.approx(r["terms"], rel=0.1)
    assert 1 - errors[:1000].mean() / y[:1000].var() == pytest.approx(r["r2"], abs=0.01)
    assert errors[1000:].mean() < 1.02 * r["held_out"]


@pytest.mark.skipif(
    not Path(os.environ.get("PLASMODE_DATA", ""), "rhc.csv").is_file(),
    reason="rhc.csv is not in the folder that PLASMODE_DATA names",
)
def test_the_rhc_exposure_is_fitted_as_by_earth():
    table = read_dataset("rhc-coded")
    x, y = table.drop(columns=["rhc", "dth30"]), table["rhc"]
    fit = MarsRegressor(search="earth").fit(x, y)
    # earth 5.3.5 with degree = 2 keeps 38 terms, with R squared 0.2734.
    assert len(fit.model_.terms) == pytest.approx(38, rel=0.1)
    assert 1 - np.mean((y - fit.predict(x)) ** 2) / np.var(y) == pytest.approx(0.2734, abs=0.005)


def test_knots_follow_friedmans_spacing():
    # For 4 columns of 200 rows, knots are 5 rows apart and at least 9 from each end.
    ranks = np.tile(np.arange(200.0), (4, 1))
    parent = Parent(np.ones(200), -1, SortedColumns(ranks), np.zeros(200))
    assert parent.table[KNOT, : parent.starts[1]].tolist() == [*range(190, 9, -5), 0]
    # Within a parent's 100 rows, the ends are three times as wide. Its own column is not used.
    parent = Parent(1.0 * (ranks[0] >= 100), 0, SortedColumns(ranks), np.zeros(200))
    assert parent.starts[1] == 0
    assert parent.table[KNOT, : parent.starts[2]].tolist() == [*range(172, 126, -5), 0]


def test_the_best_pair_is_the_one_that_refitting_finds():
    rng = np.random.default_rng(0)
    columns = np.vstack([rng.random((2, 300)).round(2), rng.random(300) < 0.3])
    columns -= columns.min(axis=1, keepdims=True)
    stem = np.maximum(columns[0] - 0.2, 0)
    y = 5 * stem * np.abs(columns[1] - 0.6) + rng.normal(0, 0.3, 300)
    model = [np.ones(300), stem, columns[1], columns[2], stem * columns[2]]
    basis = np.ascontiguousarray(np.linalg.qr(np.column_stack(model))[0].T)
    parent = Parent(stem, 0, SortedColumns(columns), y)
    parent.best(basis[:2], basis[:2] @ y)
    refitted = []
    for j in 1, 2:
        for knot in parent.table[KNOT, parent.starts[j] : parent.starts[j + 1]]:
            pair = [stem * np.maximum(side * (columns[j] - knot), 0) for side in (1, -1)]
            refitted.append((squares(model, y) - squares(model + pair, y), j, knot))
    assert parent.best(basis, basis @ y) == pytest.approx(max(refitted))


def test_deletion_takes_the_term_that_refitting_finds_and_spares_needed_ones():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 6)) + rng.normal(size=(50, 1))
    y = x @ [0, 1, 0.5, 0, 2, 9] + rng.normal(size=50)
    basis, triangle = np.linalg.qr(x)
    needs = np.zeros((6, 6), dtype=bool)
    needs[5, 0] = True
    left = list(range(6))
    for kept, rise in list(deletions(triangle, basis.T @ y, needs))[1:-1]:
        options = [[k for k in left if k != gone] for gone in left if gone or 5 not in left]
        left = min(options, key=lambda option: squares(x.T[option], y))
        assert kept.tolist() == left
        assert rise == pytest.approx(squares(x.T[left], y) - squares(x.T, y))


def test_the_classifier_is_a_logistic_regression_on_the_least_squares_terms():
    x, y = R["x"], R["event"]
    model = MarsRegressor(search="earth").fit(x, y).model_
    columns = ((x - model.lowest) / model.extent).T
    basis = [np.prod([np.ones(len(y)), *(f(columns) for f in term)], 0) for term in model.terms]
    expected = sm.Logit(y, np.column_stack(basis)).fit(disp=False).predict()
    np.testing.assert_allclose(mean(MarsClassifier(search="earth").fit(x, y), x), expected, 1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", [MarsRegressor, MarsClassifier])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_fit_no_worse_than_the_mean(learner, case):
    x, y = AWKWARD[case]
    fitted = mean(learner(search="earth").fit(x, y), x)
    assert fitted.mean() == pytest.approx(y.mean(), abs=1e-3)
    assert np.mean((y - fitted) ** 2) <= y.var() + 1e-6
