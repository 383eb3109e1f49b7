import json

import numpy as np
import pytest
from report.synthetic import cell, results

from plasmode.performance.ranking import Ranking
from plasmode.performance.screen import Cell, screen
from plasmode.performance.verdict import judge


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def first(*cells):
    verdict = judge(results(*cells))
    json.dumps(verdict, allow_nan=False)
    return verdict["comparisons"][0]


def record(errors):
    n = len(errors)
    return Cell(n, np.arange(n), errors, n, int((np.abs(errors) > 1.96).sum()), 1.0)


def rivals(rng, n, spreads, scenarios=1, biases=None):
    """Estimators whose errors correlate at 0.81."""
    shared = rng.normal(size=(scenarios, n))
    return {
        name: {
            s: record(spread * (0.9 * z + 0.19**0.5 * rng.normal(size=n)) + bias)
            for s, z in enumerate(shared)
        }
        for name, (spread, bias) in enumerate(zip(spreads, biases or [0] * 9, strict=False))
    }


@pytest.mark.parametrize(("n", "scenarios"), [(30, 1), (200, 1), (100, 3)])
def test_equivalent_estimators_are_rarely_separated(rng, n, scenarios):
    studies = 500
    split = sum(len(Ranking(rivals(rng, n, [1] * 4, scenarios)).tied()) < 4 for _ in range(studies))
    assert split / studies < 0.05 + 2 * (0.05 * 0.95 / studies) ** 0.5


def test_a_biased_estimator_loses_on_rmse(rng):
    ties = [Ranking(rivals(rng, 500, [1, 1, 1], biases=[0, 0, 0.6])).tied() for _ in range(100)]
    assert sum(2 in tied for tied in ties) <= 5


def test_valid_intervals_are_rarely_ruled_out_and_poor_ones_rarely_confirmed(rng):
    def statuses(coverage, n):
        counts = rng.binomial(n, 1 - coverage, 1000)
        cells = (Cell(n, np.arange(n), np.zeros(n), n, misses, 1.0) for misses in counts)
        return np.array([screen({"s": c}, rivals=1, longest_run=0)["status"] for c in cells])

    assert np.mean(statuses(0.95, 100) == "inadequate") < 0.05
    assert np.mean(statuses(0.95, 500) == "adequate") > 0.95
    assert np.mean(statuses(0.89, 100) == "adequate") < 0.05
    assert np.mean(statuses(0.85, 500) == "inadequate") > 0.99


def test_the_replicates_asked_for_do_separate_the_pair(rng):
    gap = 1.05

    def asked():
        pilot = rivals(rng, 100, [1, 1])
        a, b = (pilot[name][0].errors for name in pilot)
        pilot[1][0] = record(b * gap * np.linalg.norm(a) / np.linalg.norm(b))
        return Ranking(pilot).replicates_to_separate(0, 1) or 0

    needed = int(np.median([asked() for _ in range(21)]))

    def power(n):
        return np.mean([Ranking(rivals(rng, n, [1, gap])).beats(0, 1) for _ in range(300)])

    assert power(needed) > 0.7 > power(needed // 3)


def test_the_cheapest_of_a_tie_is_chosen_and_controls_never_compete(rng):
    errors = rng.normal(size=1000)
    found = first(
        cell("oracle", errors / 10),
        cell("slow", errors, seconds=9),
        cell("quick", errors * 1.001, seconds=2),
        cell("noisy", errors * 2, se=2, seconds=1),
        cell("biased", errors + 1, seconds=1),
    )
    assert (found["outcome"], found["headline"]) == ("chosen", "Use quick.")
    assert found["tied"] == ["slow", "quick"]
    assert found["replicates_needed"] is None
    assert found["estimators"]["biased"]["status"] == "inadequate"
    assert "oracle" not in found["estimators"]


def test_the_worst_case_ignores_the_scale_of_scenarios(rng):
    errors = rng.normal(size=500)
    spreads = {"a": {"big": 1000, "small": 0.003}, "b": {"big": 1200, "small": 0.001}}
    found = first(
        *(cell(e, errors * sd, sd, s) for e, by in spreads.items() for s, sd in by.items())
    )
    assert found["tied"] == ["b"]
    assert found["estimators"]["a"]["relative_rmse"] == pytest.approx(3)


def test_skipping_a_scenario_does_not_win_the_worst_case(rng):
    errors = rng.normal(size=500)
    verdict = judge(
        results(
            cell("limited", errors / 2, 0.5, "easy"),
            *(cell("general", errors, 1, scenario) for scenario in ("easy", "hard")),
            cell("other", errors / 9, 1, "easy", estimand="att"),
        )
    )
    assert [(c["estimand"], c["scenarios"], c["recommended"]) for c in verdict["comparisons"]] == [
        ("ate", ["easy", "hard"], "general"),
        ("ate", ["easy"], "limited"),
        ("att", ["easy"], "other"),
    ]


def test_pairs_are_matched_by_replicate(rng):
    errors = rng.normal(size=200)
    late = cell("late", errors * 1.05, 1.05).iloc[:99:-1]
    assert first(cell("all", errors), late)["estimators"]["late"]["relative_rmse"] == (
        pytest.approx(1.05)
    )


def test_none_is_adequate(rng):
    errors = rng.normal(size=200)
    flaky = np.arange(200) % 5 == 0
    found = first(
        cell("narrow", errors, se=0.4),
        cell("fails", np.where(flaky, np.nan, errors)),
        cell("loses-its-se", errors, np.where(flaky, np.nan, 1)),
        cell("broken", errors * np.nan),
        cell("bare", errors, np.nan),
    )
    assert "none is adequate" in found["headline"]
    assert found["recommended"] is None


def test_an_estimator_without_intervals_is_mentioned_but_not_chosen(rng):
    errors = rng.normal(size=500)
    found = first(cell("bare", errors / 2, np.nan), cell("full", errors))
    assert found["recommended"] == "full"
    assert "bare beat full" in found["details"][-1]
    assert first(cell("bare", errors, np.nan))["outcome"] == "provisional"


@pytest.mark.parametrize(
    ("n", "outcome"), [(1, "undecided"), (19, "undecided"), (25, "provisional")]
)
def test_a_few_perfect_replicates_certify_nothing(n, outcome):
    assert first(cell("a", np.zeros(n)), cell("b", np.zeros(n)))["outcome"] == outcome


def test_one_wild_estimate_cannot_hide_behind_its_own_noise(rng):
    errors = rng.normal(size=500)
    wild, odd = (np.append(errors[:-1], outlier) for outlier in (1e4, 30))
    assert first(cell("tame", errors, seconds=2), cell("wild", wild))["tied"] == ["tame"]
    found = first(cell("tame", errors, seconds=2), cell("odd", odd))
    assert (found["cheapest"], found["recommended"]) == ("odd", "tame")
    assert found["outcome"] == "provisional"


def quotients(rng, n, spreads):
    """Errors with no mean, from estimators that share their denominator."""
    shared, bottom = rng.normal(size=n), 1 + rng.normal(size=n)
    return [spread * (0.9 * shared + 0.19**0.5 * rng.normal(size=n)) / bottom for spread in spreads]


def test_medians_rarely_separate_equivalent_quotients_and_do_find_a_worse_one(rng):
    def separated(studies, n, spreads):
        def tied():
            cells = {i: {"s": record(e)} for i, e in enumerate(quotients(rng, n, spreads))}
            return len(Ranking(cells, "median_absolute_error").tied())

        return np.mean([tied() < 2 for _ in range(studies)])

    assert separated(400, 50, [1, 1]) < 0.05
    assert separated(50, 200, [1, 1.5]) > 0.9


@pytest.mark.parametrize(
    ("estimand", "strength", "winner"),
    [("proportion_explained", 99, "tight"), ("ate", 3, "tight"), ("ate", 99, "loose")],
)
def test_a_few_wild_draws_do_not_decide_between_ratios(rng, estimand, strength, winner):
    errors = rng.normal(size=500)
    tight = np.where(np.arange(500) < 10, 1000, errors)
    found = results(
        cell("tight", tight, np.maximum(np.abs(tight), 1), estimand=estimand),
        cell("loose", 2 * errors, 2, estimand=estimand),
        diagnostics={("s", "tight"): {"first_stage_f": strength}},
    )
    [comparison] = judge(found)["comparisons"]
    assert comparison["tied"] == [winner]
    said = " ".join(comparison["details"])
    assert ("lowest median absolute error" in said) == (winner == "tight")
    assert ("wild estimates make up most of the RMSE of tight" in said) == (winner == "loose")
    assert ("loose does not use the instrument" in said) == (winner == "loose")


def test_estimators_of_different_estimands_are_not_rivals(rng):
    errors = rng.normal(size=500)
    verdict = judge(
        results(
            cell("forest", errors / 9, 1 / 9, estimand="log_or"),
            cell("matching", errors, estimand="matched_att", truth=50 * rng.normal(size=500)),
        )
    )
    assert "choose the estimand first" in verdict["text"]
    assert [c["recommended"] for c in verdict["comparisons"]] == ["forest", "matching"]
    assert all("no rival" in c["details"][0] for c in verdict["comparisons"])


def test_coverage_is_that_of_the_stored_interval(rng):
    rows = cell("few-clusters", rng.standard_t(3, 2000))
    t_interval = rows.assign(lower=rows["estimate"] - 3.182, upper=rows["estimate"] + 3.182)
    assert (first(rows)["outcome"], first(t_interval)["outcome"]) == ("none_adequate", "chosen")


def test_the_verdict_says_in_which_scenarios_each_is_ruled_out(rng):
    errors = rng.normal(size=200)
    biases = {"often": (2, 2, 0), "once": (0, 0, 9)}
    found = first(
        *(
            cell(e, errors + b, 1, s)
            for e, by in biases.items()
            for s, b in zip("xyz", by, strict=True)
        )
    )
    assert found["headline"].endswith("none is adequate in every scenario.")
    assert [f["ruled_out_in"] for f in found["estimators"].values()] == [["x", "y"], ["z"]]
    assert found["details"][0].startswith("Ruled out, mildest first: once")


def test_a_short_run_does_not_win_by_escaping_the_screen():
    """Both cover 80% of the time, which 20 replicates seldom prove."""
    errors = np.resize([0.1, -0.1, 0.5, -0.5, 3.0], 500)
    found = first(cell("long", errors), cell("short", errors[:20]))
    assert (found["outcome"], found["recommended"]) == ("undecided", None)
    assert "under half of a rival's: short." in found["details"][-1]
    assert first(cell("short", errors[:20] / 3), cell("as-short", errors[:40] / 3))["recommended"]


def test_a_hundred_replicates_compete_with_any_number(rng):
    errors = rng.normal(size=1000)
    assert first(cell("long", errors), cell("short", errors[:100] / 2))["recommended"] == "short"
