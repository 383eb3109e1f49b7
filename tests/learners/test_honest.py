"""Honest trees, against slow and plain versions of their rules."""

from math import ceil

import numpy as np
import pytest

from plasmode import EstimationError
from plasmode.learners.trees import honest
from plasmode.learners.trees.builder import Rule, grow
from plasmode.learners.trees.honest import HonestForest
from plasmode.learners.trees.leaves import ESTIMATES, LEAF, OUT_OF_BAG, SPLITS
from plasmode.learners.trees.ranks import rank_columns

SHARE, SMALLEST = 0.05, 5


def data(seed, n=400, p=4):
    rng = np.random.default_rng(seed)
    x = rng.integers(60, size=(n, p)).astype(float)
    x[:, 1] = x[:, 1] > 40
    t = rng.normal(size=n) * (x[:, 0] / 30) ** 3  # so that its variation decides some cuts
    return x, t * (x[:, 2] / 20 + x[:, 1]) + rng.standard_t(2, n), t


def one_tree(x, y, used, *t):
    rule = Rule(np.array([x.shape[1]]), SMALLEST, SHARE)
    return grow(rank_columns(x), y, used[None], rule, np.random.default_rng(0), *t)


def plain_means(x, y, t=None):
    """Each row's leaf mean, by trying every cut."""
    response, best, chosen = y - y.mean(), 0, None
    if t is not None:
        centred = t - t.mean()
        response = centred * (response - centred * (centred @ response) / (centred @ centred))

    def admissible(child):
        if t is None:
            return child.sum() >= ceil(SHARE * len(y))
        fewest = min((centred[child] < 0).sum(), (centred[child] >= 0).sum())
        return fewest >= SMALLEST and t[child].var() * child.sum() >= SHARE * centred @ centred

    for column in x.T if len(y) > SMALLEST else ():
        for left in column <= np.unique(column)[:-1, None]:
            score = sum(response[child].sum() ** 2 / child.sum() for child in (left, ~left))
            if score > best and admissible(left) and admissible(~left):
                best, chosen = score, left
    means = np.full(len(y), y.mean())
    for child in () if chosen is None else (chosen, ~chosen):
        means[child] = plain_means(x[child], y[child], None if t is None else t[child])
    return means


@pytest.mark.parametrize(("seed", "p"), [(0, 4), (1, 4), (2, 4), (3, 20)])
def test_a_tree_of_slopes_takes_the_best_admissible_cuts(seed, p):
    x, y, t = data(seed, p=p)
    ours = one_tree(x, y, np.ones(len(y)), t).total(x)
    assert len(np.unique(ours)) > 10
    np.testing.assert_allclose(ours, plain_means(x, y, t), atol=1e-10)


@pytest.mark.parametrize("seed", range(2))
def test_a_tree_of_means_leaves_each_child_its_share(seed):
    x, y, _ = data(seed, n=200)
    np.testing.assert_allclose(one_tree(x, y, np.ones(200)).total(x), plain_means(x, y), atol=1e-10)


@pytest.mark.parametrize("estimating", [0.02, 0.25])
def test_leaves_are_refilled_and_empty_ones_pruned(estimating):
    x, y, _ = data(0)
    shares = [0.4, estimating, 0.6 - estimating]
    parts = np.random.default_rng(0).choice(
        np.uint8([SPLITS, ESTIMATES, OUT_OF_BAG]), 400, p=shares
    )
    tree = one_tree(x, y, parts == SPLITS)

    def plain(row):
        node, neighbours = tree.nodes[0], np.flatnonzero(parts == ESTIMATES)
        while node["column"] != LEAF:
            right = x[:, node["column"]] > node["value"]
            side = right[row] if (right[neighbours] == right[row]).any() else not right[row]
            node, neighbours = (
                tree.nodes[node["left"] + side],
                neighbours[right[neighbours] == side],
            )
        return y[neighbours].mean()

    expected = [plain(row) if part == OUT_OF_BAG else 0 for row, part in enumerate(parts)]
    sums = np.zeros((400, 1))
    tree.add_honest_means(x, parts[None], y[:, None].copy(), sums)
    np.testing.assert_allclose(sums[:, 0], expected)


@pytest.mark.parametrize("sharing", [1, 2])
def test_trees_take_half_the_units_and_pairs_share_them(sharing):
    parts = honest._draw_parts(4, 43, sharing, np.random.default_rng(0))
    for part, count in (SPLITS, 11), (ESTIMATES, 10), (OUT_OF_BAG, 22):
        assert ((parts == part).sum(axis=1) == count).all()
    out = parts == OUT_OF_BAG
    assert (out[0] == out[1]).all() == (sharing == 2)
    assert (out[1] != out[2]).any() and (parts[0] != parts[1]).any()


def test_copies_leak_unless_they_are_one_unit():
    x, units, forest = data(0)[0], np.arange(400) // 4, HonestForest(50, paired=True)
    noise = np.random.default_rng(1).normal(size=100)[units]
    copies = x[units]
    assert np.corrcoef(forest.means(copies, noise, np.arange(400)), noise)[0, 1] > 0.5
    assert np.corrcoef(forest.means(copies, noise, units), noise)[0, 1] < 0.2


def test_an_exact_slope_is_recovered():
    x, _, t = data(0)
    np.testing.assert_allclose(HonestForest(50).slopes(x, 2 + 3 * t, t, np.arange(400)), 3)


@pytest.mark.parametrize(("trees", "units", "reason"), [(50, 3, "needs 4"), (2, 400, "add trees")])
def test_a_row_without_a_prediction_is_a_failure(trees, units, reason):
    x, y, _ = data(0)
    with pytest.raises(EstimationError, match=reason):
        HonestForest(trees).means(x, y, np.arange(400) % units)
