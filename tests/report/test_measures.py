import statistics

import numpy as np
import pandas as pd
import pytest
from report.synthetic import TRUTH, cell
from scipy.stats import sem

from plasmode.performance.measures import measure, summarise
from plasmode.performance.replicates import by_cell
from plasmode.study.layout import MEASURES


def measures(rows):
    return summarise(rows).set_index("measure")


def test_measures_match_plain_formulas():
    errors, ses = [-8.0, -0.5, 0.25, 1.0, 3.0, 2.0], [1.0, 0.5, 2.0, 1.5, 1.0, 0.75]
    bias, variance = statistics.mean(errors), statistics.variance(errors)
    mse, model_se = statistics.mean(e**2 for e in errors), np.linalg.norm(ses) / 6**0.5
    cuts = statistics.quantiles(errors, n=40, method="inclusive")
    expected = {
        "mean_estimate": TRUTH + bias,
        "bias": bias,
        "median_bias": 0.625,
        "model_se": model_se,
        "median_se": 1.0,
        "empirical_se": variance**0.5,
        "se_ratio": model_se / variance**0.5,
        "bvar": variance,
        "mse": mse,
        "bvar_plus_squared_bias": variance + bias**2,
        "rmse": mse**0.5,
        "coverage": 3 / 6,
        "bias_eliminated_coverage": 3 / 6,
        "power": 5 / 6,
        "failure_rate": 1 / 7,
        "median_seconds": 1.0,
        "median_estimate": TRUTH + statistics.median(errors),
        "lower_quantile": TRUTH + cuts[0],
        "upper_quantile": TRUTH + cuts[-1],
        "iqr": cuts[29] - cuts[9],
        "median_absolute_error": 1.5,
        "median_half_length": 1.96,
        "mean_se": statistics.mean(ses),
        "mean_z": statistics.mean(e / se for e, se in zip(errors, ses, strict=True)),
        "relative_bias": bias / TRUTH,
        "relative_error": 14.75 / 6 / TRUTH,
        "mse_plus_variance": mse + variance,
        "flagged_rate": 2 / 6,
    }
    found = measures(cell("e", [*errors, np.nan], np.array([*ses, 1.0]), flagged=np.arange(7) < 2))
    assert set(expected) == set(MEASURES)
    assert found["value"].to_dict() == pytest.approx(expected)
    assert found.loc["bias", "mcse"] == pytest.approx(sem(errors))
    assert found.loc["empirical_se", "mcse"] == pytest.approx((variance / 10) ** 0.5)


def test_removing_bias_restores_coverage():
    found = measures(cell("e", [4.0, 5.0, 6.0]))["value"]
    assert (found["coverage"], found["bias_eliminated_coverage"]) == (0, 1)


def test_monte_carlo_ses_match_the_spread_between_studies():
    rng = np.random.default_rng(1)
    studies, n = 1000, 200
    rows = cell(
        "e",
        rng.normal(0.4, 1, studies * n),
        rng.gamma(30, 0.03, studies * n),
        seconds=rng.lognormal(size=studies * n),
        truth=1.0,
        flagged=rng.random(studies * n) < 0.2,
    ).assign(scenario=np.arange(studies).repeat(n))
    rows.loc[rng.random(len(rows)) < 0.1, "status"] = "failed"
    by_measure = summarise(rows).groupby("measure")
    ratios = by_measure["mcse"].mean() / by_measure["value"].std()
    assert ratios.between(0.88, 1.12).all(), ratios


def test_each_measure_counts_its_own_replicates():
    rng = np.random.default_rng(2)
    found = measures(cell("e", rng.normal(size=100), np.tile([1, 1, 1, 1, np.nan], 20)))
    counts = found["replicates"]
    assert counts[["bias", "model_se", "coverage", "se_ratio"]].tolist() == [100, 80, 80, 80]
    share, mcse = found.loc["coverage", ["value", "mcse"]]
    assert mcse == pytest.approx((share * (1 - share) / 80) ** 0.5)


def test_a_truth_that_moves_is_not_counted_as_spread():
    found = measures(cell("e", [-1.0, 0.0, 1.0], truth=np.array([0.0, 50.0, 100.0])))
    assert found.loc["empirical_se", "value"] == pytest.approx(1)


@pytest.mark.filterwarnings("error")
def test_scarce_results_leave_blanks():
    one = measures(cell("e", [0.5]))
    assert one.loc["bias", "value"] == pytest.approx(0.5)
    assert one["mcse"].isna().all()
    failed = measures(cell("e", [np.nan] * 3))
    assert failed["value"].dropna().to_dict() == {"failure_rate": 1}
    assert pd.isna(measures(cell("e", [0.0, 1.0], np.nan)).loc["coverage", "value"])
    assert " ".join(summarise(cell("e", [])).columns) == (
        "scenario estimator estimand measure value mcse replicates"
    )


def test_the_monte_carlo_se_of_an_sd_holds_for_skewed_terms():
    [whole] = by_cell(cell("e", np.random.default_rng(1).normal(1, 1, 300 * 1000))).values()
    studies = [measure(whole.only(slice(i, None, 300)))["sd/mse"] for i in range(300)]
    values, mcses, _ = np.transpose(studies)
    assert values.mean() == pytest.approx(6**0.5, rel=0.02)  # a noncentral chi-squared's SD
    assert mcses.mean() == pytest.approx(values.std(), rel=0.12)


def test_a_wild_estimate_leaves_the_quantiles_and_their_ses_alone():
    errors = np.sort(np.random.default_rng(1).normal(size=200))
    tame, wild = (measures(cell("e", [*errors, last])) for last in (9.0, 1e9))
    robust = ["median_estimate", "upper_quantile", "iqr", "median_absolute_error"]
    pd.testing.assert_frame_equal(tame.loc[robust], wild.loc[robust])
