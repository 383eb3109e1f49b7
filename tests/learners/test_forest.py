from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from numba.core.dispatcher import Dispatcher
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from plasmode.learners import forest
from plasmode.learners.forest import ForestClassifier, ForestRegressor
from plasmode.learners.trees import builder as trees
from plasmode.learners.trees import kernels, leaves, ranks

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


def test_predictions_are_those_of_earlier_releases():
    means = ForestRegressor(trees=20).fit(X, R.y).predict(X + 0.5)
    votes = ForestClassifier(trees=20).fit(X, R.a).predict_proba(X + 0.5)
    assert (crc32(means.tobytes()), crc32(votes.tobytes())) == (3540466563, 1259215553)


def test_sampling_in_large_nodes_starts_beyond_5000_rows_and_costs_no_accuracy(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.random((15_000, 6))
    y = np.sin(6 * x[:, 0]) + 2 * x[:, 1] * x[:, 2] + rng.normal(size=15_000) / 2

    def losses():
        fits = (ForestRegressor(t).fit(x[:n], y[:n]) for t, n in [(2, 5000), (100, 10_000)])
        return [np.mean((fit.predict(x[10_000:]) - y[10_000:]) ** 2) for fit in fits]

    small, large = losses()
    monkeypatch.setattr(forest, "_EXACT_ROWS", 10_000)
    exact_small, exact_large = losses()
    assert small == exact_small
    assert exact_large != large < 1.02 * exact_large


def test_a_node_whose_sample_misses_its_only_event_is_still_split():
    y, rule = 1.0 * (np.arange(20_000) == 77), trees.Rule(np.array([1]), 1, voters=100)
    x = y[:, None]
    rng = np.random.default_rng(0)
    tree = trees.grow(ranks.rank_columns(x), y, np.ones((1, 20_000)), rule, rng)
    np.testing.assert_array_equal(tree.total(x), y)


@pytest.mark.parametrize("n", [1, 2, 257, 4096, 9001])
def test_ranks_keep_order_and_merge_evenly(n):
    rng = np.random.default_rng(n)
    x = np.column_stack([rng.normal(size=n), rng.choice([-0.0, 0.0, 1e308, -1e308], n)])
    columns = ranks.rank_columns(x)
    for own, codes, lowest, highest in zip(x.T, columns.by_column, *columns[2:], strict=True):
        values, rank = np.unique(own, return_inverse=True)
        np.testing.assert_array_equal(codes, rank * min(len(values), 4096) // len(values))
        groups = pd.Series(own).groupby(codes)
        np.testing.assert_array_equal(lowest[codes], groups.transform("min"))
        np.testing.assert_array_equal(highest[codes], groups.transform("max"))


def test_wide_rows_are_predicted_alike_in_any_number():
    x = np.tile(X, (3, 20))
    fit = ForestRegressor(trees=3).fit(x[:600], R.y)
    np.testing.assert_array_equal(fit.predict(x), np.tile(fit.predict(x[:600]), 3))


def test_a_kernels_cache_is_named_after_the_files_that_it_calls(tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "files", lambda _: tmp_path)

    def name(source):
        (tmp_path / "called.py").write_text(source)
        return kernels.compiler("called")(lambda: 0).py_func.__qualname__

    assert name("a = 1") == name("a = 1") != name("a = 2")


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
    compiled = [value for value in values if isinstance(value, Dispatcher)]
    assert max(len(kernel.signatures) for kernel in compiled) == 1
