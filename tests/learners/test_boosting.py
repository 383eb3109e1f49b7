from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost

from plasmode.learners.boosting import BoostingClassifier, BoostingRegressor

R = pd.read_csv(Path(__file__).parents[1] / "reference" / "trees.csv")
X, TRAIN = R.filter(regex="^X").to_numpy(), R.train.to_numpy() == 1


def rounds_run(fit):
    return sum(booster.num_boosted_rounds() for booster in fit.boosters_)


def test_the_classifier_is_rs():
    fit = BoostingClassifier().fit(X[TRAIN], R.a[TRAIN])
    np.testing.assert_allclose(fit.predict_proba(X)[:, 1], R.xgboost_a, atol=1e-4)


def test_the_regressor_is_as_good_as_rs_and_fits_its_own_rows_as_closely():
    ours = BoostingRegressor().fit(X[TRAIN], R.y[TRAIN]).predict(X)
    assert np.mean((ours - R.y)[~TRAIN] ** 2) < 1.05 * np.mean((R.xgboost_y - R.y)[~TRAIN] ** 2)
    assert np.std((ours - R.xgboost_y)[TRAIN]) < 0.005 * R.y.std()


def test_settings_reach_xgboost():
    ours = BoostingRegressor(rounds=30, depth=2, rate=0.3, min_child_weight=40, bins=16)
    theirs = xgboost.XGBRegressor(
        n_estimators=30, max_depth=2, learning_rate=0.3, min_child_weight=40, max_bin=16, n_jobs=1
    )
    np.testing.assert_allclose(ours.fit(X, R.y).predict(X), theirs.fit(X, R.y).predict(X), 1e-4)


@pytest.mark.parametrize("rounds", [1, 100, 101, 160])
def test_every_useful_round_is_run(rounds):
    assert rounds_run(BoostingRegressor(rounds=rounds).fit(X, R.y)) == rounds


def test_skipping_idle_rounds_changes_no_prediction():
    x, a = X[:110], R.a[:110]
    ours = BoostingClassifier().fit(x, a)
    theirs = xgboost.XGBClassifier(
        n_estimators=1000, max_depth=4, learning_rate=0.1, min_child_weight=10, n_jobs=1
    )
    assert rounds_run(ours) < 1000
    np.testing.assert_allclose(ours.predict_proba(X), theirs.fit(x, a).predict_proba(X), atol=1e-5)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-6), (1e9, 1)])
def test_the_targets_units_do_not_matter(shift, scale):
    plain = BoostingRegressor(rounds=20).fit(X, R.y).predict(X)
    moved = BoostingRegressor(rounds=20).fit(X, shift + scale * R.y).predict(X)
    np.testing.assert_allclose((moved - shift) / scale, plain, atol=1e-4)


@pytest.mark.parametrize("p", [0, 1, 50])
def test_without_information_it_predicts_the_mean(p):
    x = np.ones((20, p))
    np.testing.assert_allclose(BoostingRegressor().fit(x, np.arange(20)).predict(x), 9.5, 1e-5)


def test_constant_target():
    np.testing.assert_allclose(BoostingRegressor().fit(X, np.full(600, 0.1)).predict(X), 0.1)


def test_two_events_are_too_few_to_split():
    x, a = np.tile(X[:20], 5), np.arange(20) < 2
    np.testing.assert_allclose(BoostingClassifier().fit(x, a).predict_proba(x)[:, 1], 0.1, 1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rounds", 0),
        ("rounds", 2.5),
        ("depth", 0),
        ("bins", 1),
        ("rate", 0),
        ("rate", "fast"),
        ("min_child_weight", -1),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        BoostingRegressor(**{name: value}).fit(X, R.y)
