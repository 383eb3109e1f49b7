"""The neural learners. Each new architecture costs a second of compilation, so tests share few."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from learners.smooth_cases import AWKWARD, mean
from reference.networks import AUTOENCODER, NETWORK, X, Y
from sklearn.base import clone

from plasmode.errors import EstimationError, InputError
from plasmode.learners import library
from plasmode.learners.autoencoder import AutoencoderRegressor
from plasmode.learners.network import NetworkClassifier, NetworkRegressor
from plasmode.learners.neural import training
from plasmode.learners.neural.layers import Architecture
from plasmode.learners.super_learner import Task, super_learn

needs_jax = pytest.mark.skipif(not training.find_spec("optax"), reason="needs the extra `deep`")
KERAS = json.loads((Path(__file__).parents[1] / "reference" / "networks.json").read_text())


def curved(n, seed=0):
    """Columns in awkward units, and a signal that no line fits."""
    x = np.random.default_rng(seed).normal(size=(n, 3))
    return x * [1e-4, 1e5, 1] + [0, 1e7, 70], x[:, 0] + x[:, 1] ** 2


def plain(sizes, dropout=0.0):
    return Architecture(sizes, (len(sizes) - 2,), False, "relu", dropout, 0, False, 0.99, 0.001)


@needs_jax
@pytest.mark.parametrize(("name", "learner"), [("network", NETWORK), ("autoencoder", AUTOENCODER)])
def test_training_follows_keras(name, learner):
    assert mean(clone(learner).fit(X, Y), X) == pytest.approx(KERAS[name], abs=2e-3)


@needs_jax
def test_a_network_earns_its_weight_on_raw_units():
    (x, signal), (new_x, truth) = curved(600), curved(500, seed=1)
    y = 5000 + 300 * (signal + np.random.default_rng(2).normal(size=600) / 2)
    learners = library.candidates(library.canonical(["glm", "network"]), binary=False)
    ensemble = super_learn(learners, Task(x, y, np.arange(600), False, 1), new_x, folds=3)
    assert ensemble.weights["network"] > 0.8
    assert np.mean(((ensemble.predictions - 5000) / 300 - truth) ** 2) < 0.15 * truth.var()


@needs_jax
def test_the_seed_decides_the_fit_and_a_pickle_keeps_it():
    x, y = curved(200)
    first, again, other = (NetworkRegressor(epochs=3, random_state=s).fit(x, y) for s in (1, 1, 2))
    assert np.array_equal(pickle.loads(pickle.dumps(first)).predict(x), again.predict(x))
    assert not np.allclose(first.predict(x), other.predict(x))


@needs_jax
def test_no_fit_compiles_whatever_its_rows(caplog):
    import jax

    NetworkRegressor().compile_for(3)
    with jax.log_compiles():
        for n in 40, 41, 2500:
            NetworkRegressor(epochs=2).fit(*curved(n)).predict(curved(n + 1)[0])
        assert not caplog.records
        jax.jit(lambda x: x + 1)(1.0)
        assert caplog.records


@needs_jax
def test_early_stopping_restores_the_best_epoch():
    x, noise = curved(300)[0], np.random.default_rng(5).normal(size=300)
    stopped = NetworkRegressor(epochs=2000, patience=3).fit(x, noise)
    assert stopped.epochs_ < 2000
    best, earlier = (NetworkRegressor(epochs=stopped.epochs_ - k).fit(x, noise) for k in (3, 4))
    assert np.array_equal(stopped.predict(x), best.predict(x))
    assert not np.array_equal(stopped.predict(x), earlier.predict(x))


@needs_jax
def test_the_autoencoder_never_sees_the_target():
    one, other = (clone(AUTOENCODER).set_params(holdout=0.2).fit(X, y) for y in (Y, X[:, 2]))
    assert np.array_equal(one._codes(X), other._codes(X))


@needs_jax
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", [name for name, (x, _) in AWKWARD.items() if x.shape[1] in (0, 3)])
def test_awkward_data_give_finite_predictions(case):
    x, y = AWKWARD[case]
    assert np.isfinite(NetworkRegressor(epochs=5).fit(x, y).predict(x)).all()


@needs_jax
def test_a_column_that_was_constant_moves_no_prediction():
    x, y = curved(100)
    fit = NetworkRegressor(epochs=2).fit(x * [1, 1, 0], y)
    assert np.array_equal(fit.predict(x), fit.predict(x * [1, 1, 0]))


@needs_jax
def test_divergence_is_a_failure():
    x, y = curved(100)
    with pytest.raises(EstimationError, match="diverged"):
        NetworkRegressor(standardise=False).fit(x, 1e30 * y)


def test_an_epoch_visits_every_row_once():
    rows, rng = np.arange(2100.0)[:, None], np.random.default_rng(0)
    stacks = training._stacks(plain((1, 1)), rows, rows, rng.permutation(2100), 32, rng)
    batches = [(s.x[k], s.share[k]) for s, count in stacks for k in range(count)]
    assert sorted(np.concatenate([x[share > 0] for x, share in batches])) == list(range(2100))
    assert [share.sum() for _, share in batches] == pytest.approx([1] * 66)


def test_dropout_drops_its_share_and_keeps_the_mean():
    architecture, rng, x = plain((1, 50, 1), 0.3), np.random.default_rng(0), np.ones((1024, 1))
    hidden = [{"kernel": np.ones((1, 50)), "bias": np.zeros(50)}]
    stack, _ = next(training._stacks(architecture, x, x, np.arange(1024), 1024, rng))
    units, _ = architecture.forward(hidden, [{}], x, stack._replace(lots=stack.lots[0]))
    assert (np.mean(units == 0), units.mean()) == pytest.approx((0.3, 1), abs=0.01)


@pytest.mark.parametrize(
    ("initial", "variance"), [("he_normal", 2 / 300), ("glorot_uniform", 0.005)]
)
def test_first_weights_have_their_variance(initial, variance):
    weights, _ = plain((300, 100)).start(initial, np.random.default_rng(0))
    assert weights[0]["kernel"].var() == pytest.approx(variance, rel=0.03)


@pytest.mark.parametrize("share", [0, 0.2, 0.35])
def test_copies_are_held_out_together(share):
    groups = np.arange(600) // 3
    held = NetworkClassifier(holdout=share)._held_out(groups, [])
    assert held.mean() == pytest.approx(share)
    assert not set(groups[held]) & set(groups[~held])


@needs_jax
@pytest.mark.parametrize(
    "settings",
    [{"widths": [8, 0]}, {"widths": 8}, {"dropout": 1}, {"rate": 0}, {"activation": "elu"}],
    ids=str,
)
def test_bad_settings_are_refused_by_name(settings):
    [candidate] = library.candidates(library.canonical([{"network": settings}]), binary=True)
    with pytest.raises(InputError, match=next(iter(settings))):
        library.check(candidate, binary=True)


def test_without_jax_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(training, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[deep\]'"):
        AutoencoderRegressor().check_settings()
