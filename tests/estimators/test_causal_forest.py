import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import statsmodels.formula.api as smf
from cohorts import OUTCOME, TREATMENT, base, hospitals
from reference.forests_data import trial
from scipy.special import logit

import plasmode
from plasmode import EstimationError, InputError
from plasmode.cohort.models import parse_models
from plasmode.cohort.roles import Roles
from plasmode.estimators import causal_forest
from plasmode.estimators.causal_forest import CausalForest, Forests
from plasmode.estimators.workspace import Workspace
from plasmode.learners.trees.honest import HonestForest
from plasmode.pipeline.samples import Sampler

GRF = json.loads((Path(__file__).parents[1] / "reference" / "forests.json").read_text())


def sample_of(data, treatment="A ~ .", outcome="Y ~ ."):
    roles = Roles(cluster="cluster" if "cluster" in data else None)
    models = parse_models(treatment, outcome, list(data.columns), roles=roles)
    return Sampler(models, roles, data.Y.nunique() == 2, 1, data).observed()


@cache
def fitted(name):
    return sample_of(trial(name)), Workspace()


def estimate(data=None, treatment=TREATMENT, outcome=OUTCOME, **settings):
    data, settings = base() if data is None else data, {"trees": 50} | settings
    return plasmode.estimate(data, treatment, outcome, "causal_forest", **settings)


@pytest.fixture
def grown(monkeypatch):
    """The covariates and units of each forest that is grown."""
    calls, original = [], HonestForest._leaf_means

    def spy(self, x, units, *rest):
        calls.append((x, units))
        return original(self, x, units, *rest)

    causal_forest.honest.warm_up()
    monkeypatch.setattr(HonestForest, "_leaf_means", spy)
    return calls


@pytest.mark.parametrize("name", GRF)
@pytest.mark.parametrize("what", Forests._fields)
def test_rows_differ_from_grfs_little_more_than_its_own_seeds_do(name, what):
    gap = getattr(CausalForest().forests(*fitted(name)), what) - GRF[name][what]
    assert np.sqrt(np.mean(gap**2)) < 1.5 * GRF[name]["noise"][what]


@pytest.mark.parametrize("name", GRF)
@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_effect_and_se_are_grfs(name, estimand):
    (sample, workspace), (effect, se) = fitted(name), GRF[name][estimand]
    ours = CausalForest().estimate(sample, estimand, workspace)
    assert ours.estimate == pytest.approx(effect, abs=se / 5)
    assert ours.se == pytest.approx(se, rel=0.03 if estimand == "ate" else 0.1)
    assert not ours.caution


@pytest.mark.parametrize("name", GRF)
def test_grfs_own_rows_give_its_average_exactly(name, monkeypatch):
    theirs = Forests(*(np.array(GRF[name][what]) for what in Forests._fields))
    monkeypatch.setattr(CausalForest, "forests", lambda *_: theirs)
    ours = CausalForest().estimate(fitted(name)[0], "ate", Workspace())
    assert [ours.estimate, ours.se] == pytest.approx(GRF[name]["ate"], abs=2e-5)


def test_the_plug_in_odds_ratio_and_its_approximate_se():
    sample, workspace = fitted("clustered")
    method, a, y = CausalForest(ratios="plug_in"), sample.treatment, sample.outcome
    m, e, effect = method.forests(sample, workspace)
    mu0, mu1, e = m - e * effect, m + (1 - e) * effect, e.clip(0.01, 0.99)
    p0, p1 = mu0.mean(), mu1.mean()
    scores = (mu1 + a * (y - mu1) / e) / (p1 * (1 - p1))
    scores -= (mu0 + (1 - a) * (y - mu0) / (1 - e)) / (p0 * (1 - p0))
    found = method.estimate(sample, "log_or", workspace)
    assert found.estimate == pytest.approx(logit(p1) - logit(p0))
    assert found.se == pytest.approx(scores.reshape(40, 20).mean(axis=1).std(ddof=1) / np.sqrt(40))
    assert method.estimate(sample, "ate", workspace) == CausalForest().estimate(
        sample, "ate", workspace
    )


def test_every_estimand_is_near_its_truth_with_an_honest_se():
    simulation = plasmode.Simulation(base(600, binary=True), TREATMENT, OUTCOME)
    keys = {"method": "causal_forest", "trees": 50, "estimand": ["ate", "att", "log_rr", "log_or"]}
    estimates = simulation.run({"cf": keys}, 60)
    assert (estimates.status == "ok").all() and estimates.estimand.nunique() == 4
    for _, rows in estimates.groupby("estimand"):
        spread = rows.estimate.std()
        assert abs((rows.estimate - rows.truth).mean()) < spread / 2
        assert rows.se.mean() == pytest.approx(spread, rel=0.25)


def test_a_logistic_propensity_uses_the_treatment_formula():
    data, formula = base(), "A ~ W1 * W2"
    method = CausalForest(trees=50, treatment_library="glm")
    ours = method.forests(sample_of(data, formula), Workspace()).propensity
    np.testing.assert_allclose(ours, smf.logit(formula, data).fit(disp=0).predict(), atol=1e-6)


def test_a_flexible_propensity_does_not_memorise_the_treatment():
    sample = sample_of(base(slope=0))
    method = CausalForest(trees=50, treatment_library={"random_forest": {"trees": 30}})
    assert np.corrcoef(method.forests(sample, Workspace()).propensity, sample.treatment)[0, 1] < 0.2


def test_covariates_are_both_formulas_variables_once_each(grown):
    data = base().assign(W3=lambda d: d.W1**3)
    estimate(data, "A ~ W1 + I(W1^2) + W3", "Y ~ A * W2 + W1")
    assert len(grown) == 3
    for x, _ in grown:
        np.testing.assert_array_equal(x, data[["W1", "W3", "W2"]])


def test_copies_of_a_person_are_one_unit(grown):
    simulation = plasmode.Simulation(base(200), TREATMENT, OUTCOME)
    simulation.run({"cf": {"method": "causal_forest", "trees": 50, "bootstrap": 2}}, 1)
    assert len(grown) >= 9
    for x, units in grown:
        assert len(set(units)) == len(set(x[:, 0])) == len(set(zip(units, x[:, 0], strict=True)))


@pytest.mark.parametrize(
    ("clusters", "units", "columns", "df"),
    [("units", 40, 5, 39), ("ignore", 800, 5, None), ("indicators", 800, 45, 39)],
)
def test_ways_to_treat_clusters(clusters, units, columns, df, grown):
    found = estimate(trial("clustered"), "A ~ .", "Y ~ .", cluster="cluster", clusters=clusters)
    assert found.df == df
    assert {(len(set(given)), x.shape[1]) for x, given in grown} == {(units, columns)}


def test_ignoring_clusters_is_not_having_them():
    data = hospitals()
    assert estimate(data, cluster="site", clusters="ignore") == estimate(data)


def test_variants_share_forests_and_keep_their_numbers(grown):
    variants = [{}, {"ratios": "plug_in"}, {"treatment_library": "glm"}, {"clusters": "ignore"}]
    methods = [CausalForest(trees=50, **keys) for keys in variants]
    sample, workspace = fitted("clustered")[0], Workspace()
    together = [method.estimate(sample, "log_or", workspace) for method in methods]
    assert len(grown) == 3 + 0 + 1 + 3
    assert together == [method.estimate(sample, "log_or", Workspace()) for method in methods]
    assert methods[0].estimate(replace(sample, replicate=2), "log_or", Workspace()) != together[0]


@pytest.mark.parametrize("clusters", ["units", "ignore"])
def test_the_bootstrap_resamples_what_the_formula_treats_as_independent(clusters):
    data = base(400).assign(site=np.arange(400) // 10)
    data["Y"] += 3 * data.A * np.random.default_rng(1).normal(size=40)[data.site]
    formula = estimate(data, cluster="site", clusters=clusters)
    resampled = estimate(data, cluster="site", clusters=clusters, bootstrap=30)
    assert (resampled.estimate, resampled.df) == (formula.estimate, 29)
    assert resampled.se != formula.se
    assert resampled.se == pytest.approx(formula.se, rel=0.3)


def test_poor_overlap_is_flagged_for_the_estimand_that_it_harms():
    data = base(2000).assign(A=lambda d: d.A * (d.W1 > 0))
    found = estimate(data, estimand=["ate", "att"])
    assert "poor overlap" in found["ate"].caution
    assert found["ate"].diagnostics["raw_score_min"] < found["ate"].diagnostics["bounded_score_min"]
    assert not found["att"].caution


@pytest.mark.parametrize("score", [0, 1e-9])
def test_one_impossible_treatment_is_bounded_flagged_or_refused(score, monkeypatch):
    sample, theirs = fitted("plain")[0], GRF["plain"]
    rows = Forests(*(np.array(theirs[what]) for what in Forests._fields))
    rows.propensity[sample.treatment.argmax()] = score
    monkeypatch.setattr(CausalForest, "forests", lambda *_: rows)
    bounded = CausalForest().estimate(sample, "ate", Workspace())
    assert bounded.estimate == pytest.approx(theirs["ate"][0], abs=2 * theirs["ate"][1])
    if score:
        assert "large weight" in CausalForest(bound=0).estimate(sample, "ate", Workspace()).caution
    else:
        with pytest.raises(EstimationError, match="set a bound"):
            CausalForest(bound=0).estimate(sample, "ate", Workspace())


def test_a_covariate_that_restates_the_treatment_is_a_failure():
    with pytest.raises(EstimationError, match="do not overlap"):
        estimate(base().assign(W2=lambda d: d.A), "A ~ W2", "Y ~ A + W2")


def test_without_covariates_it_is_the_crude_difference():
    crude = plasmode.estimate(base(), TREATMENT, OUTCOME, "crude")
    found = estimate(base(), "A ~ 1", "Y ~ A")
    assert [found.estimate, found.se] == pytest.approx([crude.estimate, crude.se], rel=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trees": 10}, "trees"),
        ({"bootstrap": 1}, "bootstrap"),
        ({"clusters": "indicators"}, "data.cluster"),
        ({"estimand": "log_or"}, "binary outcome"),
        ({"treatment_library": {"random_forest": {"tress": 5}}}, "tress"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        estimate(**settings)
