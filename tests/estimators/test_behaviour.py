"""Folds, ensembles, failures and sharing: what users meet away from the happy path."""

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOME, TREATMENT, base
from plugins import Spy

import plasmode
from plasmode import EstimationError, InputError

SMALL_FOREST = {"random_forest": {"trees": 30}}
NUMBERS = ["estimate", "se"]


def estimate(data=None, method="aipw", **settings):
    return plasmode.estimate(
        base() if data is None else data, TREATMENT, OUTCOME, method, **settings
    )


def simulation(data=None, **settings):
    return plasmode.Simulation(base() if data is None else data, TREATMENT, OUTCOME, **settings)


@pytest.mark.parametrize("broken", ["Raises", "PredictsNaN"])
def test_a_broken_learner_is_dropped_and_counted(broken):
    found = estimate(library=["glm", f"plugins:{broken}"])
    assert found == estimate()
    assert found.diagnostics[f"dropped/outcome/{broken}"] == 1
    assert found.diagnostics["weight/outcome/glm"] == 1


def test_the_replicate_fails_when_every_learner_does():
    with pytest.raises(EstimationError, match=r"every learner failed.*no fit today"):
        estimate(library=["plugins:Raises", "plugins:PredictsNaN"])


def test_weights_sum_to_one_on_pure_noise():
    forests = [SMALL_FOREST, {"random_forest": {"trees": 20}}]
    for seed in range(5):
        data = base(40, seed, mean=lambda a, w1, w2: 0 * a)
        data["Y"] -= data.Y.mean()
        found = estimate(data, "gcomp", library=forests)
        weights = [v for k, v in found.diagnostics.items() if k.startswith("weight/")]
        assert sum(weights) == pytest.approx(1)
        assert found.estimate != 0


def test_the_ensemble_prefers_the_right_learner():
    found = estimate(library=["glm", SMALL_FOREST])
    assert found.diagnostics["weight/outcome/glm"] > 0.8
    steps = base(mean=lambda a, w1, w2: a + 5 * (np.abs(w1) > 0.7))
    found = estimate(steps, library=["glm", SMALL_FOREST])
    assert found.diagnostics["weight/outcome/random_forest"] > 0.8


@pytest.mark.parametrize("crossfit", ["kfold", "double"])
def test_copies_stay_together_and_rare_events_are_spread(crossfit):
    data = base(300).assign(Y=lambda d: (d.index < 8).astype(float))
    spying = {"method": "aipw", "library": ["plugins:Spy", "glm"], "crossfit": crossfit}
    Spy.calls.clear()
    simulation(data).run({"spy": spying}, 3)
    assert len(Spy.calls) > 50
    assert not any(trained & tested for trained, tested, _ in Spy.calls)
    assert all(classes == {0, 1} for _, _, classes in Spy.calls)
    Spy.calls.clear()
    simulation(data).run({"spy": spying | {"fold_by": "row"}}, 1)
    assert any(trained & tested for trained, tested, _ in Spy.calls)


def test_crossfit_tmle_survives_a_skewed_outcome():
    data = base(mean=lambda a, w1, w2: np.exp(2 * w1) + a)
    found, aipw = (estimate(data, method, crossfit="kfold") for method in ("tmle", "aipw"))
    assert abs(found.estimate - aipw.estimate) < 2 * aipw.se
    assert 0 < found.se < 2 * aipw.se


def test_diagnostics_show_raw_and_bounded_scores():
    found = estimate(base(slope=4), bound=0.05).diagnostics
    assert found["raw_score_min"] < 0.001
    assert (found["bounded_score_min"], found["bounded_score_max"]) == (0.05, 0.95)
    assert 0.3 < found["share_clipped"] < 0.7


def test_the_att_is_bounded_above_only():
    found = estimate(base(slope=4), estimand="att").diagnostics
    assert found["bounded_score_min"] == found["raw_score_min"]
    assert found["bounded_score_max"] == pytest.approx(1 - 5 / (500**0.5 * np.log(500)))


@pytest.mark.parametrize("method", ["crude", "ipw", "gcomp", "aipw", "tmle"])
def test_a_risk_ratio_with_no_events_in_an_arm_is_a_named_failure(method):
    data = base(binary=True).assign(Y=lambda d: d.Y * d.A)
    with pytest.raises(EstimationError, match="untreated arm has no events"):
        estimate(data, method, estimand="log_rr")


@pytest.mark.parametrize("method", ["gcomp", "ipw"])
def test_no_interval_without_theory(method):
    found = estimate(method=method, library="mars")
    assert (found.se, found.lower, found.upper) == (None, None, None)
    assert found.estimate == pytest.approx(1, abs=0.4)


def test_any_scikit_learn_estimator_serves():
    linear = estimate(
        treatment_library=[{"sklearn.linear_model:LogisticRegression": {"C": 1e9, "tol": 1e-9}}],
        outcome_library="sklearn.linear_model:LinearRegression",
    )
    assert linear.estimate == pytest.approx(estimate().estimate, abs=1e-6)
    trees = {"library": [{"sklearn.ensemble:ExtraTreesRegressor": {"n_estimators": 5}}]}
    assert estimate(**trees) == estimate(**trees) != estimate(**trees, seed=2)


def test_no_number_depends_on_company_order_or_labels():
    ours = {"method": "tmle", "library": ["glm", SMALL_FOREST], "crossfit": "double", "repeats": 2}
    alone = simulation().run({"ours": ours}, [3])
    company = {
        "vandal": {"method": "plugins:vandal"},
        "other": ours | {"method": "aipw", "bound": 0.2, "repeats": 3, "estimand": "att"},
        "renamed": ours | {"library": [SMALL_FOREST, "glm"]},
    }
    together = simulation().run(company, 3).query("estimator == 'renamed' and replicate == 3")
    assert together[NUMBERS].to_numpy().tolist() == alone[NUMBERS].to_numpy().tolist()


def test_seconds_are_what_an_estimator_costs_alone():
    slow = {"library": [{"random_forest": {"trees": 500}}]}
    estimators = {name: slow | {"method": name} for name in ("aipw", "tmle")}
    seconds = simulation().run(estimators, 3).groupby("estimator").seconds.sum()
    assert seconds["tmle"] > 0.7 * seconds["aipw"]


def test_only_the_oracle_sees_the_truth():
    [message] = simulation().run({"cheat": {"method": "plugins:peeks"}}, 1).message
    assert "NoneType" in message


def test_running_out_of_memory_is_not_a_statistical_failure():
    with pytest.raises(MemoryError):
        estimate(method="plugins:runs_out_of_memory")


def test_each_measure_counts_its_own_replicates():
    estimates = simulation().run({"own": {"method": "plugins:loses_its_se"}}, 50)
    counts = plasmode.summarise(estimates).set_index("measure").replicates
    assert (counts["bias"], counts["coverage"], counts["model_se"]) == (50, 40, 40)


def test_a_users_function_gets_its_options():
    crude, own = estimate(method="crude"), estimate(method="plugins:difference", shift=2)
    assert own.estimate == pytest.approx(crude.estimate + 2)
    assert own.se == pytest.approx(crude.se, rel=0.01)


def test_a_draw_keeps_its_copies_together_through_its_index():
    Spy.calls.clear()
    estimate(simulation().draw(), library="plugins:Spy", crossfit="kfold")
    assert Spy.calls
    assert not any(trained & tested for trained, tested, _ in Spy.calls)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "tmel"}, "Did you mean 'tmle'"),
        ({"libary": "glm"}, "Did you mean 'library'"),
        ({"library": "laso"}, "Did you mean 'lasso'"),
        ({"library": []}, "at least one learner"),
        ({"library": [{"xgboost": {"round": 5}}]}, "Did you mean 'rounds'"),
        ({"library": [{"xgboost": {"rounds": "many"}}]}, "rounds should be a valid integer"),
        ({"library": [{"random_forest": {"trees": 0}}]}, "trees must be"),
        ({"library": [{"lasso": {"folds": 1}}]}, "folds"),
        ({"library": "nowhere:Thing"}, "cannot import"),
        ({"library": "sklearn.svm:SVC"}, "no probabilities"),
        ({"library": "sklearn.tree:DecisionTreeClassifier"}, "treatment_library"),
        ({"library": [{"sklearn.svm:SVR": {"C": -1}}]}, "'C' parameter"),
        ({"truncate": 5}, "unknown key 'truncate'"),
        ({"bound": 0.5}, "bound: should be less than 0.5"),
        ({"repeats": 3}, "repeats needs crossfit"),
        ({"estimand": "log_rr"}, "needs a binary outcome"),
        ({"estimand": "atc"}, "unknown estimand"),
        ({"method": "tmle", "targeting": "single", "estimand": "att"}, "only the estimand ate"),
        ({"method": "plugins:difference", "shif": 1}, "cannot call"),
        ({"method": "oracle"}, "true models"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        estimate(**settings)


def test_the_callers_frame_is_left_alone():
    data = base()
    estimate(data, "tmle")
    simulation(data).draw()
    pd.testing.assert_frame_equal(data, base())


@pytest.mark.parametrize("method", ["gcomp", "aipw", "tmle"])
@pytest.mark.parametrize("terms", ["dose + A", "A + dose", "A * rare"])
def test_a_glm_that_cannot_identify_the_effect_fails(method, terms):
    data = base().assign(dose=lambda d: 2 * d.A, rare=lambda d: (d.index < 20) * (1 - d.A))
    with pytest.raises(EstimationError, match="cannot tell the treatment's effect"):
        plasmode.estimate(data, TREATMENT, f"Y ~ {terms} + W1", method)
    with pytest.raises(InputError, match="the effect would be arbitrary"):
        plasmode.Simulation(data, TREATMENT, f"Y ~ {terms} + W1")


def test_aliased_covariates_do_no_harm():
    data = base().assign(both=lambda d: 1e6 * d.W1 - d.W2 / 3, constant=0.1, zero=0.0)
    wide = plasmode.estimate(data, "A ~ .", "Y ~ .", "aipw")
    assert (wide.estimate, wide.se) == pytest.approx((estimate().estimate, estimate().se))


def test_a_glm_with_more_terms_than_people_fails():
    data = base(60).join(
        pd.DataFrame(np.random.default_rng(0).normal(size=(60, 70))).add_prefix("X")
    )
    with pytest.raises(EstimationError, match="as many terms as there are people"):
        plasmode.estimate(data, TREATMENT, "Y ~ .", "gcomp")


def test_separated_arms_and_an_arm_of_one_fail():
    with pytest.raises(EstimationError, match="separates the arms"):
        estimate(base().assign(A=lambda d: d.W1 > 0), "ipw")
    with pytest.raises(EstimationError, match="single person"):
        estimate(base().assign(A=lambda d: d.index == 0), "gcomp")


def test_global_random_numbers_are_named_too():
    before = np.random.get_state()[1].tolist()
    assert estimate(method="plugins:gambles") == estimate(method="plugins:gambles")
    assert estimate(method="plugins:gambles") != estimate(method="plugins:gambles", seed=2)
    assert np.random.get_state()[1].tolist() == before


@pytest.mark.parametrize("answer", [(1, 0.2, 1.8), {"estimate": 1, "se": 1}, None, "1", "exit"])
def test_a_function_that_answers_wrongly_or_exits_fails_by_name(answer):
    with pytest.raises(EstimationError, match="gave up" if answer == "exit" else "must return"):
        estimate(method="plugins:misbehaves", answer=answer)
