from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numba.core.dispatcher import Dispatcher
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from plasmode.learners import leaves, ranks, trees
from plasmode.learners.forest import ForestClassifier, ForestRegressor

R = pd.read_csv(Path(__file__).parents[1] / "reference" / "trees.csv")
X, TRAIN = R.filter(regex="^X").to_numpy(), R.train.to_numpy() == 1


def one_tree(x, y, counts, min_node_size):
    rng = np.random.default_rng(0)
    rule = trees.Rule(np.array([x.shape[1]]), min_node_size)
    return trees.grow(ranks.rank_columns(x), y, counts[None], rule, rng)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("n", "p"), [(45, 3), (250, 4), (3000, 100)])
def test_a_tree_with_all_columns_is_scikit_learns(n, p, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(250, size=(n, p)).astype(float)
    y = np.sin(x[:, 0] / 40) + x[:, 1] / 100 + rng.normal(size=n)
    counts = rng.poisson(1, n)
    x_drawn, y_drawn = x.repeat(counts, axis=0), y.repeat(counts)
    smallest = 5 if n < 1000 else 100
    theirs = DecisionTreeRegressor(min_samples_split=smallest + 1, random_state=0)
    theirs.fit(x_drawn, y_drawn)
    # Drawn rows only: columns that part them identically tie, and may part other rows differently.
    ours = one_tree(x, y, counts, smallest).total(x_drawn)
    np.testing.assert_allclose(ours, theirs.predict(x_drawn), atol=1e-12)


def test_thresholds_lie_midway_between_the_drawn_values():
    rng = np.random.default_rng(0)
    x, y, counts = rng.normal(size=(200, 1)), rng.normal(size=200), rng.poisson(1, 200)
    theirs = DecisionTreeRegressor(min_samples_split=6).fit(x.repeat(counts, 0), y.repeat(counts))
    new = rng.normal(size=(2000, 1))
    np.testing.assert_allclose(one_tree(x, y, counts, 5).total(new), theirs.predict(new))


def test_a_binary_target_splits_by_gini():
    x, a = np.array(X[:250], float, order="C"), np.array(R.a[:250], float)
    theirs = DecisionTreeClassifier(min_samples_split=61, random_state=0).fit(x, a)
    ours = one_tree(x, a, np.ones(250, int), 60)
    np.testing.assert_allclose(ours.total(x), theirs.predict_proba(x)[:, 1], atol=1e-12)


@pytest.mark.parametrize(("learner", "target"), [(ForestRegressor, "y"), (ForestClassifier, "a")])
def test_differs_from_r_by_monte_carlo_error(learner, target):
    def predictions(seed):
        fit = learner(trees=2000, random_state=seed).fit(X[TRAIN], R[target][TRAIN])
        return fit.predict(X) if target == "y" else fit.predict_proba(X)[:, 1]

    ours, again = predictions(0), predictions(1)
    # R's 10,000 trees leave an expected ratio of sqrt((1 + 1/5) / 2) = 0.77.
    for rows in (TRAIN, ~TRAIN):
        gap = (ours - R[f"forest_{target}"])[rows]
        assert np.sqrt(np.mean(gap**2)) < np.std((ours - again)[rows])


def test_merged_levels_still_find_a_step():
    x = np.random.default_rng(0).random((20_000, 1))
    fit = ForestRegressor(trees=3).fit(x, x[:, 0] > 0.3)
    np.testing.assert_allclose(fit.predict([[-1], [0.299], [0.301], [2]]), [0, 0, 1, 1])


def test_adjacent_floats_are_told_apart():
    low = np.nextafter(1.0, 2)
    x = np.tile([low, np.nextafter(low, 2)], 30)[:, None]
    y = np.tile([0.0, 1.0], 30)
    np.testing.assert_array_equal(ForestRegressor(trees=5).fit(x, y).predict(x), y)


@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_units_do_not_matter(scale):
    plain = ForestRegressor(trees=10).fit(X, R.y).predict(X)
    scaled = ForestRegressor(trees=10).fit(X * scale, R.y * scale).predict(X * scale)
    np.testing.assert_allclose(scaled / scale, plain)


def test_impure_leaves_vote_for_their_majority():
    x, a = np.zeros((200, 1)), np.arange(200) < 40
    assert ForestClassifier(trees=50).fit(x, a).predict_proba(x[:1])[0, 1] == 0


@pytest.mark.parametrize("p", [0, 1, 3])
def test_without_information_it_predicts_the_mean(p):
    x = np.ones((20, p))
    np.testing.assert_allclose(ForestRegressor().fit(x, np.arange(20)).predict(x), 9.5, atol=0.15)


def test_constant_target():
    np.testing.assert_allclose(ForestRegressor(trees=5).fit(X, np.full(600, 0.1)).predict(X), 0.1)


def test_two_events_among_more_columns_than_rows():
    x, a = np.tile(X[:20], 5), np.arange(20) < 2
    np.testing.assert_array_equal(ForestClassifier().fit(x, a).predict(x), a)


def test_the_seed_alone_decides_the_fit():
    first, same, other = (
        ForestRegressor(trees=5, random_state=seed).fit(X, R.y).predict(X) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, same)
    assert not np.allclose(first, other)


def test_mtry_beyond_the_columns_means_all():
    every, more = (ForestRegressor(trees=5, mtry=m).fit(X, R.y).predict(X) for m in (12, 99))
    np.testing.assert_array_equal(every, more)


def test_mtry_may_be_the_root_of_the_columns():
    root, three = (ForestRegressor(trees=5, mtry=m).fit(X, R.y).predict(X) for m in ("sqrt", 3))
    np.testing.assert_array_equal(root, three)


@pytest.mark.parametrize("name", ["trees", "mtry", "min_node_size"])
@pytest.mark.parametrize("value", [0, 2.5, "many"])
def test_bad_settings_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        ForestRegressor(**{name: value}).fit(X, R.y)


def test_each_kernel_is_compiled_for_one_signature():
    for x in (X, np.asfortranarray(X), X[:, :1], X[:, :0]):
        ForestRegressor(trees=1, mtry=np.int32(1)).fit(x, R.a).predict(x[:1])
        ForestClassifier(trees=2).fit(x, R.a).predict(x)
    values = [value for module in (leaves, ranks, trees) for value in vars(module).values()]
    kernels = [value for value in values if isinstance(value, Dispatcher)]
    assert max(len(kernel.signatures) for kernel in kernels) == 1
