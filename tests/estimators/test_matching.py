"""Matching against MatchIt, glm and sandwich, and against known truth."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOME, TREATMENT, base
from reference.matching_data import nhefs, resampled

import plasmode
from plasmode.cohort.datasets import read_dataset
from plasmode.errors import EstimationError, InputError
from plasmode.estimators.matching import caliper as matching
from plasmode.estimators.matching.pairing import nearest_pairs
from plasmode.study.load import load_study

ROOT = Path(__file__).parents[2]
R = json.loads((ROOT / "tests" / "reference" / "matching.json").read_text())
TERMS = "sex + race + age + I(age^2) + factor(education) + smokeintensity + smokeyrs + wt71"
AS_MATCHIT = {"ties": "row_order", "bound": 1e-8}
needs_rhc = pytest.mark.skipif(
    not Path(os.environ.get("PLASMODE_DATA", ""), "rhc.csv").is_file(),
    reason="rhc.csv is not in the folder that PLASMODE_DATA names",
)


@pytest.fixture
def made(monkeypatch):
    """The pairs of each estimate, in the order of their treated rows."""
    found, effect = [], matching.matched_effect

    def record(sample, pairs, estimand):
        found.append(pairs[pairs[:, 0].argsort()])
        return effect(sample, pairs, estimand)

    monkeypatch.setattr(matching, "matched_effect", record)
    return found


def matched(data, treatment_model=TREATMENT, outcome_model=OUTCOME, **settings):
    return plasmode.estimate(data, treatment_model, outcome_model, "matching", **settings)


@pytest.mark.parametrize(
    ("case", "data", "terms", "settings"),
    [
        ("main", nhefs, TERMS, {}),
        ("tight", nhefs, TERMS, {"caliper": 0.005}),
        ("copies", resampled, TERMS, {}),
        ("strata", resampled, "sex + race", {}),
        ("few_controls", resampled, TERMS, {"treated": 0}),
    ],
)
def test_the_pairs_are_matchits(made, case, data, terms, settings):
    matched(data(), f"qsmk ~ {terms}", "wt82_71 ~ qsmk", **AS_MATCHIT, **settings)
    assert made[0].T.tolist() == [R["pairs"][case]["treated"], R["pairs"][case]["controls"]]


@pytest.mark.parametrize("seed", range(20))
def test_each_treated_row_in_turn_gets_the_nearest_free_control(seed):
    rng = np.random.default_rng(seed)
    score, treatment = rng.normal(size=60), rng.random(60) < rng.uniform(0.1, 0.9)
    people, free, expected = rng.integers(4, size=60), set(np.flatnonzero(~treatment)), []
    for row in sorted(np.flatnonzero(treatment), key=lambda row: -score[row]):
        others = [other for other in free if people[other] != people[row]]
        if near := [(d, other) for other in others if (d := abs(score[other] - score[row])) <= 0.3]:
            expected.append([row, min(near)[1]])
            free.remove(min(near)[1])
    assert nearest_pairs(score, treatment, people, 0.3).tolist() == expected


@pytest.mark.parametrize(
    ("case", "start", "settings"),
    [
        ("odds", "death ~ qsmk", {}),
        ("odds_modified", "death ~ qsmk + qsmk:age", {}),
        ("odds_clustered", "death ~ qsmk", {"cluster": "school"}),
        ("risks", "death ~ qsmk + qsmk:age", {"estimand": "matched_att"}),
        ("means", "wt82_71 ~ qsmk", {}),
        ("means_modified", "wt82_71 ~ qsmk + qsmk:age", {}),
        ("means_clustered", "wt82_71 ~ qsmk", {"cluster": "school"}),
    ],
)
def test_effects_and_standard_errors_are_rs(case, start, settings):
    found = matched(nhefs(), f"qsmk ~ {TERMS}", f"{start} + {TERMS}", **AS_MATCHIT, **settings)
    assert {"estimate": found.estimate, "se": found.se} == pytest.approx(R["effects"][case], 1e-5)
    assert not found.caution


def test_balance_is_matchits_and_the_dropped_are_counted():
    found = matched(nhefs(), f"qsmk ~ {TERMS}", "death ~ qsmk", **AS_MATCHIT).diagnostics
    assert [found["smd_before/age"], found["smd_after/age"]] == pytest.approx(R["age_smd"])
    pairs = len(R["pairs"]["main"]["treated"])
    assert (found["pairs"], found["share_treated_dropped"]) == (pairs, 1 - pairs / 403)


def test_a_tight_caliper_is_scored_against_those_it_matched():
    cohort = base(slope=1.5, mean=lambda a, w1, w2: a * (1 + 2 * w1) + w1 + w2)
    simulation = plasmode.Simulation(cohort, TREATMENT, "Y ~ A * W1 + W2")
    table = simulation.run({"tight": {"method": "matching", "caliper": 0.02}}, 300)
    error = table.estimate - table.truth
    assert set(table.estimand) == {"matched_att"} and table.truth.nunique() == 300
    assert table.truth.mean() < simulation.truth["att"] - 0.5
    assert abs(error.mean()) < 3 * error.sem()
    assert table.se.mean() / error.std() == pytest.approx(1, abs=0.12)


def test_nobody_is_matched_with_their_own_copy(made):
    draw = plasmode.Simulation(base(), TREATMENT, OUTCOME, n=1500).draw()
    matched(draw)
    treated, controls = draw.index.to_numpy()[made[0].T]
    assert len(set(treated) & set(controls)) > 100 and (treated != controls).all()


def test_with_clusters_the_odds_ratio_is_not_scored_by_default():
    cohort = base(binary=True).assign(site=np.arange(500) % 25)
    simulation = plasmode.Simulation(cohort, TREATMENT, OUTCOME, cluster="site")
    with pytest.raises(InputError, match="set estimand to matched_att"):
        simulation.run({"m": {"method": "matching"}}, 1)
    table = simulation.run({"m": {"method": "matching", "estimand": "matched_att"}}, 1)
    assert list(table.status) == ["ok"]


def test_a_file_sorted_by_its_outcome_does_not_pick_the_controls():
    cohort = base(2000, intercept=-2, mean=lambda a, w1, w2: 1.0 * (w1 > 0))
    cohort = cohort.assign(W1=1.0 * (cohort.W1 > 0)).sort_values(["A", "Y"], ignore_index=True)
    fair = matched(cohort, "A ~ W1", "Y ~ A + W1")
    assert abs(fair.estimate) < 3 * fair.se
    assert matched(cohort, "A ~ W1", "Y ~ A + W1", ties="row_order").estimate < -1


def test_any_library_gives_the_score_and_scores_of_zero_leave_the_caliper_narrow():
    line = "sklearn.linear_model:LinearRegression"
    found = matched(base(slope=2), library=line)
    assert found.diagnostics["raw_score_min"] == 0 and found.diagnostics["caliper"] < 0.6
    mixed = matched(base(), library=["glm", line], crossfit="kfold")
    assert 0 <= mixed.diagnostics["weight/treatment/glm"] <= 1
    assert abs(mixed.estimate - 1) < 3 * mixed.se


def test_separation_is_flagged_where_it_touches_the_effect():
    cohort = base(binary=True)
    complete = cohort.assign(Y=1.0 * (cohort.A + cohort.W2 > 0.5))
    assert "separates" in matched(complete).caution
    assert matched(complete, estimand="matched_att").se is None
    # Everyone in a small group has the event: only its own coefficient runs away.
    cohort["G"] = 1.0 * (cohort.index < 30)
    cohort["Y"] = cohort[["Y", "G"]].max(axis=1)
    assert not matched(cohort, outcome_model=f"{OUTCOME} + G").caution
    cohort.loc[(cohort.G == 1) & (cohort.A == 0), "Y"] = np.arange(30)[cohort.A[:30] == 0] % 2
    assert "separates" in matched(cohort, outcome_model=f"{OUTCOME} + A * G").caution


@pytest.mark.parametrize(
    ("change", "settings", "reason"),
    [
        (lambda d: d.assign(Y=d.Y * (1 - d.A)), {}, "matched treated have no events"),
        (lambda d: d, {"caliper": 1e-9}, "control within the caliper"),
        (lambda d: d.assign(G=d.A * (d.index < 60)), {"outcome_model": "Y ~ A * G"}, "cannot tell"),
    ],
)
def test_failures_say_why(change, settings, reason):
    with pytest.raises(EstimationError, match=reason):
        matched(change(base(binary=True)), **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimand": "ate"}, "conditional_log_or, matched_att"),
        ({"estimand": "conditional_log_or"}, "binary outcome"),
        ({"crossfit": "double"}, "one set of pairs"),
        ({"outcome_library": "lasso"}, "remove outcome_library"),
        ({"bound": 0}, "bound"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        matched(base(), **settings)


@needs_rhc
def test_the_rhc_cohort_gives_matchits_pairs_and_rs_estimate(made):
    found = matched(read_dataset("rhc-coded"), "rhc ~ .", "dth30 ~ .", **AS_MATCHIT)
    assert (len(made[0]), made[0].prod(axis=1).sum()) == (1742, R["rhc_pair_products"])
    figures = found.diagnostics["caliper"], found.estimate, found.se
    assert figures == pytest.approx((0.27840, 0.30880, 0.08220), abs=5e-6)


@needs_rhc
@pytest.mark.parametrize(
    ("scenario", "count", "intercept", "cosine"),
    [
        ("base", 61, -1.41864, 0.08917),
        ("rare-outcome", 61, -3.95160, 0.08917),
        ("null", 61, -1.55370, 0.08917),
        ("base-text", 69, -1.49526, 0.09645),
    ],
)
def test_the_studys_outcome_models_are_rs(scenario, count, intercept, cosine):
    simulate = load_study(ROOT / "config" / "matching.yaml").study.scenarios[scenario].simulate
    simulation = plasmode.Simulation(read_dataset("rhc-coded"), **simulate)
    found = pd.Series(simulation._population.coefficients["outcome_model"])
    assert len(found) == count
    assert list(found[["Intercept", "cos(aps1)"]]) == pytest.approx([intercept, cosine], abs=1e-5)
