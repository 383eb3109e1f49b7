import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cohorts import CURVED, OUTCOME, TREATMENT, base, curved
from scipy.special import expit, logit
from scipy.stats import norm

import plasmode
from plasmode import InputError
from plasmode.generators.registry import build_generator


def simulation(data=None, **settings):
    return plasmode.Simulation(base() if data is None else data, TREATMENT, OUTCOME, **settings)


def pooled(simulation, count=100):
    return pd.concat(simulation.draw(replicate) for replicate in range(1, count + 1))


def test_truth_is_the_mean_effect_over_the_source_rows():
    data = curved()
    fit = smf.ols("Y ~ A * W1 + I(W1**2) + W2", data).fit().params
    score = smf.logit("A ~ W1 + I(W1**2) + W2", data).fit(disp=0).predict()
    effects = 2.5 + fit["A:W1"] * data.W1
    assert plasmode.Simulation(data, *CURVED, effect=2.5).truth == pytest.approx(
        {"ate": effects.mean(), "att": np.average(effects, weights=score)}
    )
    kept = plasmode.Simulation(data, *CURVED, effect=2.5, treatment="observed")
    assert kept.truth["att"] == pytest.approx(effects[data.A == 1].mean())


def test_binary_truth_is_marginal():
    data = base(binary=True)
    fit = smf.logit(OUTCOME, data).fit(disp=0).params
    linear = fit["Intercept"] + fit["W1"] * data.W1 + fit["W2"] * data.W2
    p0, p1 = expit(linear).mean(), expit(linear + 0.7).mean()
    truth = simulation(data, effect=0.7).truth
    assert (truth["ate"], truth["log_rr"], truth["log_or"]) == pytest.approx(
        (p1 - p0, np.log(p1 / p0), logit(p1) - logit(p0))
    )
    assert truth["log_or"] < 0.6


def test_draws_follow_the_fitted_models():
    data, draws = base(), pooled(simulation(effect=3))
    real, found = smf.ols(OUTCOME, data).fit(), smf.ols(OUTCOME, draws).fit()
    expected = real.params.to_dict() | {"A": 3}
    assert found.params.to_dict() == pytest.approx(expected, abs=0.03)
    assert found.resid.std() == pytest.approx(real.resid.std(), rel=0.02)
    scores = (smf.logit(TREATMENT, frame).fit(disp=0).params for frame in (data, draws))
    np.testing.assert_allclose(*scores, atol=0.035)
    np.testing.assert_array_equal(draws.W1, data.W1[draws.index])


@pytest.mark.parametrize(
    ("mode", "varies"), [("redrawn", True), ("fixed", False), ("observed", False)]
)
def test_only_redrawn_treatment_varies_within_a_person(mode, varies):
    treatment = pooled(simulation(treatment=mode), 10).groupby(level=0).A
    assert (treatment.nunique() > 1).any() == varies
    assert (treatment.first() == base().A[treatment.first().index]).all() == (mode == "observed")


def test_scenarios_share_random_numbers():
    none, three = simulation(effect=0).draw(7), simulation(effect=3).draw(7)
    np.testing.assert_allclose(three.Y - none.Y, 3 * none.A, atol=1e-12)
    assert not simulation(seed=2).draw(7).index.equals(none.index)


def test_size_and_subsampling():
    assert len(simulation(n=1234).draw()) == 1234
    assert not simulation().draw().index.is_unique
    half = simulation(sampling="subsample").draw()
    assert len(half) == 250
    assert half.index.is_unique


@pytest.mark.parametrize("generator", ["plasmode", "flexible"])
def test_prevalence_and_event_rate(generator):
    dials = {"prevalence": 0.1, "event_rate": 0.2, "effect": 1, "generator": generator}
    draws = pooled(simulation(base(binary=True), **dials))
    assert (draws.A.mean(), draws.Y.mean()) == pytest.approx((0.1, 0.2), abs=0.006)


def test_confounding_scales_the_crude_bias():
    def bias(strength):
        means = pooled(simulation(effect=0, confounding=strength)).groupby("A").Y.mean()
        return means[1] - means[0]

    none, usual, double = map(bias, (0, 1, 2))
    assert abs(none) < 0.03 < usual
    assert double - usual == pytest.approx(usual - none)


def test_overlap_divides_the_treatment_slopes():
    real = smf.logit(TREATMENT, base()).fit(disp=0).params["W1"]
    draws = pooled(simulation(overlap=0.25))
    assert smf.logit(TREATMENT, draws).fit(disp=0).params["W1"] == pytest.approx(4 * real, rel=0.04)
    assert draws.A.mean() == pytest.approx(base().A.mean(), abs=0.008)


def test_a_null_effect_removes_the_interactions_too():
    assert plasmode.Simulation(curved(), *CURVED, effect=0).truth["att"] != 0
    null = plasmode.Simulation(curved(binary=True), *CURVED, null_effect=True)
    assert set(null.truth.values()) == {0}


def test_named_coefficients_can_be_set_and_scaled():
    data = curved()

    def truth(**edits):
        return plasmode.Simulation(data, *CURVED, effect=1, **edits).truth["ate"]

    assert truth(coefficients={"outcome_model": {"W1:A": 4}}) == pytest.approx(
        1 + 4 * data.W1.mean()
    )
    assert truth(scale={"outcome_model": {"A:*": 5}}) - 1 == pytest.approx(5 * (truth() - 1))


def test_separation_is_refused_with_its_remedy():
    rare = base().assign(W2=lambda d: (d.index < 20) * (1 - d.A))
    with pytest.raises(InputError, match=r"separates the arms \(look at W2\).*penalised: true"):
        simulation(rare)
    draws = pooled(simulation(rare, penalised=True), 50)
    assert draws.A[draws.W2 == 1].any()


@pytest.mark.parametrize("settings", [{}, {"penalised": True}, {"generator": "flexible"}])
def test_a_copy_of_the_treatment_is_always_refused(settings):
    with pytest.raises(InputError, match="separates the arms"):
        simulation(base().assign(W2=lambda d: d.A), **settings)


def test_the_flexible_generator_finds_curves_without_overfitting():
    data = curved(2000)
    draws = pooled(simulation(data, generator="flexible"), 20)
    assert smf.ols("Y ~ A * W1 + I(W1**2) + W2", draws).fit().params["I(W1 ** 2)"] > 0.85
    noise = data.assign(Y=np.random.default_rng(1).normal(size=2000), A=data.index % 2)
    draws = pooled(simulation(noise, generator="flexible"), 100)
    by_person = draws.groupby(level=0)[["A", "Y"]].mean()
    # A generator that had memorised the cohort would hand each person's own values back.
    assert (by_person.corrwith(noise[["A", "Y"]]) < 0.25).all()
    assert draws.Y.std() == pytest.approx(1, abs=0.05)


def test_the_flexible_generators_truth_is_what_it_draws_from():
    flexible = simulation(curved(), generator="flexible", effect=2)
    assert flexible.truth["ate"] == pytest.approx(2)
    estimates = flexible.run({"oracle": {"method": "oracle"}}, 300).estimate
    assert abs(estimates.mean() - 2) < 3.5 * estimates.sem()


PARAMETRIC = {
    "generator": "parametric",
    "n": 100_000,
    "variables": {"W": "normal(1, 2)", "V": "bernoulli(pnorm(W))"},
    "propensity": "plogis(W - 1)",
    "outcome_mean": "3 * A + W^2",
    "noise_sd": 0.5,
}


def test_the_parametric_generator_draws_what_is_written():
    generator = build_generator(PARAMETRIC)
    population = generator.fit(None, 1)
    assert population.truth == {"ate": 3, "att": 3}
    draw = generator.draw(population.table, 1, 1)
    w, a = draw["x.W"], draw.treatment
    found = w.mean(), w.std(), draw["x.V"].mean(), a.mean(), (draw.outcome - 3 * a - w**2).std()
    assert found == pytest.approx((1, 2, norm.cdf(1 / 5**0.5), 0.5, 0.5), abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"propensity": "W"}, r"must lie in \[0, 1\]"),
        ({"outcome_mean": "log(W)"}, "undefined"),
        ({"outcome_mean": "open(W)"}, "open"),
        ({"variables": {"W": "normal(V, 1)"}}, "Unknown variable 'V'"),
        ({"binary": True}, "either noise_sd"),
    ],
)
def test_bad_parametric_settings_are_named(change, message):
    with pytest.raises(InputError, match=message):
        build_generator(PARAMETRIC | change).fit(None, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"effect": None}, "null_effect"),
        ({"effect": True}, "cannot be true"),
        ({"effect": 1, "coefficients": {"outcome_model": {"A": 5}}}, "both set 'A'"),
        ({"event_rate": 0.1}, "binary outcome"),
        ({"sampling": "subsample", "n": 501}, "lower n"),
        ({"treatment": "observed", "overlap": 0.5}, "observed treatment"),
        ({"scale": {"outcome_model": {"W3": 2}}}, "no coefficient is named 'W3'"),
        ({"generator": "flexibel"}, "Did you mean 'flexible'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        simulation(**settings)


def test_the_flexible_generator_refuses_a_deterministic_treatment():
    with pytest.raises(InputError, match="separates the arms"):
        simulation(base(2000).assign(A=lambda d: d.W1 + d.W2 > 0), generator="flexible")
