import numpy as np
import pandas as pd
import pytest
from clustered import EVENT, LME4, A, J, X
from scipy.special import expit
from scipy.stats import t

import plasmode
from plasmode.errors import EstimationError, InputError
from plasmode.generators.two_level import TwoLevel

GRID = pd.DataFrame({"A": A, "Y": EVENT, "W": A + 1.2 * X[:, 1], "Z": X[:, 2], "site": J})


def estimate(data, **settings):
    settings = {"cluster": "site"} | settings
    return plasmode.estimate(data, "A ~ W + Z", "Y ~ A + W + Z", "mixed_iptw", **settings)


def hospitals(count, size, seed=0):
    """W confounds strongly, and hospitals differ in both their treatment and their outcomes."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(count), size)
    w, (z, u, v) = rng.uniform(-1.5, 1.5, len(site)), rng.normal(size=(3, count))[:, site]
    a = rng.random(len(site)) < expit(w + z / 3 + u / 2)
    y = rng.random(len(site)) < expit(2 * w + a / 2 + v)
    return pd.DataFrame({"A": a * 1.0, "Y": y * 1.0, "W": w, "Z": z, "site": site})


def test_the_paper_s_settings_give_glmer_s_answer():
    paper = {"propensity": "pooled", "se": "hessian"}
    rounded, expected = estimate(GRID, likelihood="lme4", **paper), LME4["iptw"]
    assert expected["rounded_away"] > 0
    assert rounded.estimate == pytest.approx(expected["estimate"], abs=1e-4)
    assert rounded.se == pytest.approx(expected["se"], abs=1e-4)
    assert abs(estimate(GRID, **paper).estimate - rounded.estimate) > 0.01


@pytest.mark.parametrize("propensity", ["mixed", "pooled"])
def test_the_sandwich_agrees_with_a_jackknife_that_refits_everything(propensity):
    data, count = hospitals(60, 40), 60
    without = [
        estimate(data[data.site != site], propensity=propensity, se="hessian").estimate
        for site in range(count)
    ]
    found = estimate(data, propensity=propensity)
    assert found.se == pytest.approx(np.sqrt((count - 1) * np.var(without)), rel=0.04)
    assert found.upper - found.estimate == pytest.approx(t.ppf(0.975, count - 1) * found.se)


def test_by_default_large_clusters_give_the_within_cluster_odds_ratio():
    generator = TwoLevel(clusters=200, cluster_size=2000, odds_ratio=1.5)
    truth = generator.fit(None, 1).truth
    draw = generator.draw(None, 1, 1).rename(columns=lambda name: name.removeprefix("x."))
    data = draw.rename(columns={"treatment": "A", "outcome": "Y"})
    models = generator.default_models().values()
    found, pooled = (
        plasmode.estimate(data, *models, "mixed_iptw", cluster="cluster", **settings)
        for settings in ({}, {"propensity": "pooled"})
    )
    own, conditional = truth["within_cluster_log_or"], truth["conditional_log_or"]
    assert abs(found.estimate - own) < 3.5 * found.se < abs(found.estimate - conditional)
    assert not found.caution
    # A propensity that ignores the clusters does not balance the patients within them.
    assert pooled.estimate - found.estimate > 0.025


def test_small_clusters_are_flagged():
    found = estimate(hospitals(100, 10))
    assert 5 < found.diagnostics["effective_cluster_size"] < 10
    assert "effective size" in found.caution


def test_identical_clusters_give_the_weighted_odds_ratio():
    data = pd.concat([hospitals(1, 200).assign(site=site) for site in range(5)], ignore_index=True)
    found = estimate(data, se="hessian")
    ipw = plasmode.estimate(data, "A ~ W + Z", "Y ~ A", "ipw", estimand="log_or")
    assert found.diagnostics["cluster_sd"] == 0
    assert found.estimate == pytest.approx(ipw.estimate, abs=1e-5)


def test_data_without_an_answer_are_refused():
    data = hospitals(10, 30)
    with pytest.raises(EstimationError, match="no events"):
        estimate(data.assign(Y=data.Y * data.A))
    with pytest.raises(EstimationError, match="no cluster has both"):
        estimate(data.assign(A=data.site % 2))
    with pytest.raises(InputError, match="binary outcome"):
        estimate(data.assign(Y=data.W + data.A))
    with pytest.raises(InputError, match="cluster"):
        estimate(data, cluster=None)
