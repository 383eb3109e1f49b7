"""Seeded simulations with a known truth. Each check allows 3.5 Monte Carlo SEs."""

import numpy as np
import pytest
from cohorts import CURVED, OUTCOME, TREATMENT, base, curved

import plasmode

ALLOWED = 3.5
PLAIN = {name: {"method": name} for name in ("oracle", "ipw", "gcomp", "aipw", "tmle")}
SPLIT = {
    f"{method}-{crossfit}": {"method": method, "crossfit": crossfit, "repeats": 1}
    for method in ("aipw", "tmle")
    for crossfit in ("kfold", "double")
}


def measures(estimates):
    assert (estimates.status == "ok").all()
    summary = plasmode.summarise(estimates)
    return summary.set_index(["measure", "estimator", "estimand"]).sort_index()


def bias_in_mcse(summary):
    return (summary.value["bias"] / summary.mcse["bias"]).abs()


def assert_calibrated(estimates):
    summary = measures(estimates)
    assert bias_in_mcse(summary).max() < ALLOWED, bias_in_mcse(summary)
    margin = ALLOWED * np.sqrt(0.95 * 0.05 / estimates.replicate.max())
    assert (summary.value["coverage"] - 0.95).abs().max() < margin, summary.value["coverage"]


def asking(estimators, *estimands):
    return {name: given | {"estimand": list(estimands)} for name, given in estimators.items()}


def test_correct_models_are_unbiased_and_cover():
    simulation = plasmode.Simulation(base(1000), TREATMENT, OUTCOME, effect=1)
    assert_calibrated(simulation.run(PLAIN | SPLIT, 600))


def test_also_when_the_effect_varies():
    simulation = plasmode.Simulation(curved(), *CURVED)
    assert abs(simulation.truth["att"] - simulation.truth["ate"]) > 0.1
    assert_calibrated(simulation.run(asking(PLAIN | SPLIT, "ate", "att"), 400))


def test_also_with_a_binary_outcome():
    simulation = plasmode.Simulation(curved(2000, binary=True), *CURVED)
    assert_calibrated(simulation.run(asking(PLAIN, "ate", "att", "log_rr", "log_or"), 400))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("wrong", "victim"),
    [({"treatment_model": TREATMENT}, "ipw"), ({"outcome_model": OUTCOME}, "gcomp")],
)
def test_one_right_model_is_enough(wrong, victim, binary):
    simulation = plasmode.Simulation(curved(2000, binary=binary), *CURVED)
    estimators = {name: PLAIN[name] for name in ("aipw", "tmle", victim)}
    estimands = ["ate", "att"] + ["log_rr"] * binary
    bias = bias_in_mcse(measures(simulation.run(asking(estimators, *estimands), 200, **wrong)))
    assert bias.drop(victim).max() < ALLOWED, bias
    assert bias[victim].min() > 3 * ALLOWED


def test_ipw_se_is_honest_when_the_outcome_is_steep():
    data = base(mean=lambda a, w1, w2: a + 5 * w1 + w2)
    estimators = {
        "default": {"method": "ipw"},
        "truncated": {"method": "ipw", "truncate": 5},
        "fixed": {"method": "ipw", "se": "fixed"},
    }
    summary = measures(plasmode.Simulation(data, TREATMENT, OUTCOME).run(estimators, 1000))
    ratio = summary.value["se_ratio"].droplevel("estimand")
    assert ratio["default"] == pytest.approx(1, abs=0.1)
    assert ratio["truncated"] == pytest.approx(1, abs=0.1)
    assert ratio["fixed"] > 2


def test_the_default_bound_does_not_bring_confounding_back_when_treatment_is_rare():
    simulation = plasmode.Simulation(base(1000), TREATMENT, OUTCOME, prevalence=0.02, effect=1)
    uncapped = 5 / (np.sqrt(1000) * np.log(1000))
    estimators = {"capped": {"method": "aipw"}, "uncapped": {"method": "aipw", "bound": uncapped}}
    summary = measures(simulation.run(estimators, 400, outcome_model="Y ~ A"))
    bias = summary.value["bias"].abs().droplevel("estimand")
    assert bias["capped"] < bias["uncapped"] / 2
