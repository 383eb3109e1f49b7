"""A cohort with an instrument, clusters or surrogates: its draws, and truths by brute force."""

import numpy as np
import pandas as pd
import plugins
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cohorts import OUTCOME, TREATMENT, base, hospitals
from scipy.special import expit, logit

import plasmode
from plasmode.generators.truth import within_cluster_log_or

HIDDEN = {"treatment": 1.0, "outcome": 1.5}


def simulate(data=None, outcome=OUTCOME, **settings):
    return plasmode.Simulation(
        hospitals() if data is None else data, TREATMENT, outcome, **settings
    )


def measures(simulation, estimators, replicates):
    summary = plasmode.summarise(simulation.run(estimators, replicates))
    return summary.set_index(["estimator", "measure"])


def raw_draw(simulation):
    return simulation._scenario.generator.draw(simulation._population.table, 1, 1)


def test_a_hidden_confounder_biases_all_but_the_instrument_and_the_oracle():
    simulation = simulate(instrument="Z", effect=2, hidden_confounder=HIDDEN)
    found = measures(
        simulation, {name: {"method": name} for name in ("ols", "2sls", "oracle")}, 200
    )
    assert simulation.truth["ate"] == simulation.truth["late"] == 2
    assert found.value["ols", "bias"] > 0.5
    for name in "2sls", "oracle":
        assert abs(found.value[name, "bias"]) < 3 * found.mcse[name, "bias"]
        assert 0.9 < found.value[name, "coverage"] < 0.99


def test_a_direct_effect_biases_two_stages_by_its_ratio_to_the_first():
    draw = simulate(instrument="Z", effect=2, direct_effect=0.4, n=200_000).draw()
    first = smf.ols("A ~ Z + W1 + W2", draw.reset_index()).fit().params["Z"]
    found = plasmode.estimate(draw, TREATMENT, OUTCOME, "2sls", instrument="Z")
    assert found.estimate == pytest.approx(2 + 0.4 / first, abs=3 * found.se)


def test_truths_and_dials_average_over_the_hidden_confounder():
    dials = {"prevalence": 0.3, "event_rate": 0.2, "effect": 1, "n": 1_000_000}
    simulation = simulate(hospitals(binary=True), hidden_confounder=HIDDEN, **dials)
    draw, truth = raw_draw(simulation), simulation.truth
    gain = draw.mean_treated - draw.mean_untreated
    assert (draw.treatment.mean(), draw.outcome.mean()) == pytest.approx((0.3, 0.2), abs=0.002)
    assert truth["ate"] == pytest.approx(gain.mean(), abs=3e-4)
    assert truth["att"] == pytest.approx(gain[draw.treatment == 1].mean(), abs=5e-4)
    marginal = logit(draw.mean_treated.mean()) - logit(draw.mean_untreated.mean())
    assert truth["log_or"] == pytest.approx(marginal, abs=0.002)
    assert "conditional_log_or" not in truth


def test_two_stages_find_the_compliers_effect():
    data = pd.concat([hospitals().assign(Z=z) for z in (0, 1)], ignore_index=True)
    coefficients = {"treatment_model": {"Z": 2, "W1": 2}, "outcome_model": {"A:W1": 3}}
    settings = {"coefficients": coefficients, "prevalence": 0.2, "n": 400_000}
    simulation = simulate(data, "Y ~ A * W1 + W2", instrument="Z", **settings)
    found = plasmode.estimate(simulation.draw(), TREATMENT, OUTCOME, "2sls", instrument="Z")
    assert found.estimate == pytest.approx(simulation.truth["late"], abs=3 * found.se)
    assert simulation.truth["late"] - simulation.truth["ate"] > 10 * found.se


@pytest.mark.parametrize("generator", ["plasmode", "flexible"])
def test_draws_hold_whole_clusters_with_their_effects(generator):
    data = hospitals()
    simulation = simulate(data, cluster="site", generator=generator, n=8000)
    draw = simulation.draw().assign(origin=lambda d: data.site.to_numpy()[d.index])
    for _, rows in draw.groupby("site"):
        assert rows.index.tolist() == data.index[data.site == rows.origin.iloc[0]].tolist()
    assert len(draw) == pytest.approx(8000, rel=0.05)
    for name in "A", "Y":
        real, drawn = data.groupby("site")[name].mean(), draw.groupby("origin")[name].mean()
        assert real.corr(drawn) > 0.85


def test_errors_that_respect_clusters_cover_where_others_do_not():
    data = hospitals(60, 15).assign(A=lambda d: (d.W2 + 3 * (d.site % 2) > 1.5).astype(float))
    simulation = simulate(data, cluster="site", effect=1)
    estimators = {name: {"method": name} for name in ("ols", "ipw", "tmle")}
    estimators["double"] = {"method": "aipw", "crossfit": "double", "repeats": 1}
    found = measures(simulation, estimators, 120).value
    assert all(0.85 < found[name, "se_ratio"] < 1.2 for name in estimators)
    naive = plasmode.estimate(simulation.draw(), TREATMENT, OUTCOME, "ols")
    assert naive.se < 0.7 * found["ols", "empirical_se"]


def test_folds_keep_a_cluster_and_its_copies_together(monkeypatch):
    data, seen = hospitals(), []
    monkeypatch.setattr(plugins.Spy, "calls", seen)
    simulation = simulate(data, cluster="site")
    spy = {"method": "gcomp", "library": "plugins:Spy", "crossfit": "kfold"}
    assert (simulation.run({"spy": spy}, 1).status == "ok").all()
    site_of = dict(zip(data.W2, data.site, strict=True))
    assert len(seen) == 5
    for trained, predicted, _ in seen:
        assert {site_of[w] for w in trained}.isdisjoint(site_of[w] for w in predicted)


def test_the_within_cluster_odds_ratio_is_a_fixed_effects_logit():
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(6), 30)
    linear = rng.normal(size=6)[site] * 2 + rng.normal(size=180) * (1 + site % 2)
    risks = expit(linear), expit(linear + 1)
    trial = pd.DataFrame(
        {"Y": np.r_[risks], "A": np.repeat([0, 1], 180), "site": np.r_[site, site]}
    )
    weights = np.where(trial.A, 0.3, 0.7)
    fit = smf.glm(
        "Y ~ A + C(site)", trial, family=sm.families.Binomial(), var_weights=weights
    ).fit()
    assert within_cluster_log_or(*risks, site, 0.3) == pytest.approx(fit.params["A"], abs=1e-7)


@pytest.mark.parametrize("binary", [False, True])
def test_simulated_markers_carry_the_stated_part_of_the_effect(binary):
    simulation = simulate(hospitals(binary=binary), surrogates="g*", n=300_000)
    draw, truth = simulation.draw().reset_index(), simulation.truth
    assert smf.ols("g1 ~ A + W1 + W2", draw).fit().params["A"] == pytest.approx(1, abs=0.15)
    fit = (smf.logit if binary else smf.ols)("Y ~ A + W1 + W2 + g1 + g2 + g3", draw).fit(disp=0)
    residual = (fit.predict(draw.assign(A=1)) - fit.predict(draw.assign(A=0))).mean()
    assert truth["residual_effect"] == pytest.approx(residual, abs=0.006 if binary else 0.025)
    assert truth["proportion_explained"] == pytest.approx(
        1 - truth["residual_effect"] / truth["ate"]
    )
    assert 0.2 < truth["proportion_explained"] < 0.7


def test_an_observed_treatment_is_sampled_to_its_prevalence():
    data = base(binary=True)
    simulation = simulate(data, treatment="observed", prevalence=0.1, n=200_000, effect=1)
    draw, table = simulation.draw(), simulation._population.table
    assert draw.A.sum() == 20_000
    assert (draw.A.to_numpy() == data.A.to_numpy()[draw.index]).all()
    gain = (table.mean_treated - table.mean_untreated).to_numpy()[draw.index]
    assert simulation.truth["ate"] == pytest.approx(gain.mean(), abs=5e-4)


def test_a_dot_leaves_out_the_columns_with_a_role():
    roles = {"instrument": "Z", "cluster": "site", "surrogates": "g1..g3"}
    found = plasmode.estimate(hospitals(), "A ~ .", "Y ~ .", "aipw", **roles)
    assert found == plasmode.estimate(hospitals(), TREATMENT, OUTCOME, "aipw", cluster="site")


def test_the_spelling_of_clusters_changes_nothing():
    renamed = hospitals().assign(site=lambda d: "Ward " + (100 - d.site).astype(str))
    draws = [simulate(data, cluster="site").draw() for data in (hospitals(), renamed)]
    pd.testing.assert_frame_equal(*draws)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"instrument": "z"}, "no column 'z'. Did you mean 'Z'"),
        ({"instrument": "A"}, "already the treatment"),
        ({"instrument": "W1"}, "must not contain the instrument"),
        ({"surrogates": "*"}, "already the treatment"),
        ({"surrogates": "W1"}, "cannot be a covariate"),
        ({"surrogates": "h*"}, r"no column 'h\*'"),
        ({"cluster": "Z"}, "has 2 clusters"),
        ({"cluster": "g1"}, "every row has its own"),
        ({"cluster": "ward"}, "also spelled"),
        ({"cluster": "site", "n": 50}, "under 5 clusters"),
        ({"direct_effect": 1}, r"needs data\.instrument"),
        ({"hidden_confounder": HIDDEN, "treatment": "fixed"}, "needs treatment: redrawn"),
    ],
)
def test_bad_roles_are_named(settings, message):
    data = hospitals().assign(ward=lambda d: "w" + d.site.astype(str))
    data.loc[3, "ward"] = "W0"
    with pytest.raises(plasmode.InputError, match=message):
        simulate(data, **settings)


def test_an_estimand_with_no_true_value_is_refused():
    simulation = simulate(hospitals().assign(Z=lambda d: d.Z + d.g3), instrument="Z")
    with pytest.raises(plasmode.InputError, match=r"'late' has no true value.*estimand to: ate"):
        simulation.run({"iv": {"method": "2sls", "estimand": "late"}}, 1)


def test_a_discrete_marker_keeps_its_values():
    data = hospitals().assign(g2=lambda d: (d.g2 > 0).astype(float))
    draw = simulate(data, surrogates="g*").draw()
    assert set(draw.g2) == {0, 1}
    assert (draw.g1.to_numpy() != data.g1.to_numpy()[draw.index]).any()


@pytest.mark.parametrize("linked", [False, True])
def test_only_a_link_beyond_chance_confounds_the_clusters(linked):
    data = hospitals(seed=3).assign(Z=lambda d: d.site % 2)
    if linked:
        data["Y"] += 10 * data.groupby("site").A.transform("mean")
    simulation = simulate(data, cluster="site", instrument="Z")
    table, slopes = simulation._population.table, simulation._population.coefficients
    linear = {
        model: sum(b * data[x] for x, b in slopes[model].items() if x in data and x != "A")
        for model in slopes
    }
    on_treatment = logit(table.propensity) - linear["treatment_model"]
    on_outcome = table.mean_untreated - linear["outcome_model"]
    assert on_outcome.corr(data.Z) == pytest.approx(0, abs=1e-9)
    assert on_outcome.corr(on_treatment) == (
        pytest.approx(0.8, abs=0.2) if linked else pytest.approx(0, abs=1e-9)
    )


def test_stacked_tables_of_sites_are_not_taken_for_copies():
    data = hospitals()
    stacked = pd.concat(rows.reset_index(drop=True) for _, rows in data.groupby("site"))
    found = [
        plasmode.estimate(table, TREATMENT, OUTCOME, "aipw", crossfit="kfold", cluster="site")
        for table in (data, stacked)
    ]
    assert found[0] == found[1]
