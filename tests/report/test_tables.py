import statistics

import numpy as np
import pandas as pd
import pytest
from report.synthetic import cell, results

from plasmode.performance.published import read_published
from plasmode.report.build import console_summary, write_summary
from plasmode.report.text import file_stem

ERRORS = np.random.default_rng(1).normal(size=60)


def summarised(folder, found):
    write_summary(found, folder)

    def table(name):
        return pd.read_csv(folder / "tables" / f"{name}.csv", dtype=str, na_filter=False)

    return table


def published(folder, *rows):
    (folder / "given.csv").write_text(
        "\n".join(["table,scenario,estimator,measure,published", *rows])
    )
    return read_published(folder / "given.csv")


def test_rows_of_method_by_size_hold_mean_and_sd(tmp_path):
    layout = {
        "scenarios": "base-*",
        "columns": "measures",
        "group_by": "estimator",
        "labels": {"base-n20": "N = 20", "a": "Regression"},
        "measures": [
            {"measure": "mean_estimate", "spread": True, "digits": 2},
            {"measure": "mse_plus_variance", "published_as": "mse", "spread": True, "digits": 2},
            {"measure": "mse", "digits": 2},
            {"diagnostic": "first_stage_f", "label": "F", "digits": 1},
        ],
    }
    scenarios = ("base-n20", "other", "base-n200")
    found = results(
        *(cell(e, [-1.0, 0.0, 4.0], scenario=s, truth=3.0) for s in scenarios for e in "ab"),
        report={"tables": {"3": layout}},
        diagnostics={("base-n20", "a"): {"first_stage_f": 3.125}},
        published=published(
            tmp_path,
            "3,base-n20,a,mse,12.9",
            "3,base-n20,a,sd/mse,10.63",
            "3,base-n20,a,diagnostic/first_stage_f,2.94",
        ),
    )
    table = summarised(tmp_path, found)
    ours = table("table-3")
    assert ours[["Estimator", "Scenario"]].to_numpy().tolist() == [
        [estimator, size] for estimator in ("Regression", "b") for size in ("N = 20", "base-n200")
    ]
    assert ours.iloc[0, 2:].tolist() == ["4.00 (2.65)", "12.67 (8.96)", "5.67", "3.1", "3"]
    beside = table("published-3")
    assert beside["Source"].tolist() == ["Ours", "Published", "Ours", "Ours", "Ours"]
    assert beside["Mean estimate"][0] == "4.00 (2.65) ±1.53"
    assert beside.iloc[1, 3:].tolist() == ["", "12.90 (10.63)", "", "2.9", ""]
    rows = pd.read_csv(tmp_path / "published.csv")
    assert rows["ours"].tolist() == pytest.approx([17 / 3 + 7, statistics.stdev([1, 0, 16]), 3.125])
    assert rows["mcse"].notna().all()


def test_different_estimands_are_scored_against_one_truth(tmp_path):
    layout = {
        "estimand": ["log_or", "conditional_log_or"],
        "measures": ["relative_error", "coverage"],
    }
    found = results(
        cell("forest", [-0.02, 0.02], 0.02, estimand="ate", truth=0.07),
        cell("forest", [-0.02, 0.02], 0.02, estimand="log_or", truth=0.3),
        cell("mixed", [-0.02, 0.02], 0.02, estimand="conditional_log_or", truth=0.4),
        report={"tables": {"own": layout, "paper": layout | {"truth": "conditional_log_or"}}},
        published=published(
            tmp_path,
            *(
                f"{t},s,{e},relative_error,0.14"
                for t in ("own", "paper")
                for e in ("forest", "mixed")
            ),
        ),
    )
    found.provenance["scenarios"]["s"]["truth"] = {"log_or": 0.3, "conditional_log_or": 0.4}
    table = summarised(tmp_path, found)
    assert table("table-own")["forest"][1] == "1.000"
    assert table("table-paper")[["forest", "mixed"]][:2].to_numpy().tolist() == [
        ["0.250", "0.050"],
        ["0.000", "1.000"],
    ]
    rows = pd.read_csv(tmp_path / "published.csv")
    assert rows["estimand"].tolist() == ["log_or", "conditional_log_or"] * 2
    assert rows["ours"].tolist() == pytest.approx([0.02 / 0.3, 0.05, 0.25, 0.05])
    notes = (tmp_path / "tables" / "table-paper.md").read_text()
    assert "Marginal log odds ratio: forest. Conditional log odds ratio: mixed." in notes
    assert "scored against the true conditional log odds ratio" in notes


def test_flagged_replicates_count_unless_a_table_excludes_them(tmp_path):
    layout = {"measures": [{"measure": "bias", "digits": 3}, "flagged_rate", "failure_rate"]}
    found = results(
        cell("a", [*ERRORS, 500.0, 800.0, np.nan], flagged=np.arange(63) >= 60),
        report={"tables": {"all": layout, "clean": layout | {"flagged": "exclude"}}},
    )
    table = summarised(tmp_path, found)
    everything, clean = (table(f"table-{n}")["a"].str.split().str[0] for n in ("all", "clean"))
    rates = [f"{2 / 62:.3f}", f"{1 / 63:.3f}"]
    assert everything.tolist() == [f"{(ERRORS.sum() + 1300) / 62:.3f}", *rates, "62"]
    assert clean.tolist() == [f"{ERRORS.mean():.3f}", *rates, "60"]
    texts = [(tmp_path / "tables" / f"table-{name}.md").read_text() for name in ("all", "clean")]
    assert ["A few wild estimates" in text for text in texts] == [True, False]
    assert {"Flagged rate", "Median bias"} < set(table("performance-ate")["Measure"])


def test_a_quotient_is_shown_by_its_medians(tmp_path):
    found = results(cell("a", ERRORS, estimand="proportion_explained"))
    shown = set(summarised(tmp_path, found)("performance-proportion_explained")["Measure"])
    assert {"Median estimate", "2.5% quantile", "Median half-length"} < shown
    assert not {"Bias", "RMSE", "Empirical SE"} & shown
    assert "RMSE" not in console_summary(found)


def test_a_published_table_without_a_layout_keeps_its_sds_and_diagnostics(tmp_path):
    given = published(tmp_path, "1,s,a,bias,0.5", "1,s,a,sd/bias,2.5", "1,s,a,diagnostic/typo,9")
    table = summarised(tmp_path, results(cell("a", [-1.0, 0.0, 4.0]), published=given))
    assert table("published-1")["a"][1] == "0.50 (2.50)"
    assert "records 'typo'" in (tmp_path / "tables" / "table-1.md").read_text()


def test_only_a_number_is_put_before_a_title(tmp_path):
    titles = {"2": "Table 2. Bias", "S1": "Table S1. Bias", "IV": "Table IV. Bias", "main": "Bias"}
    tables = {name: {"title": "Bias"} for name in titles} | {"bare": {}}
    summarised(tmp_path, results(cell("a", ERRORS), report={"tables": tables}))
    for name, title in (titles | {"bare": "Table bare"}).items():
        file = tmp_path / "tables" / f"{file_stem(f'table-{name}')}.md"
        assert file.read_text().splitlines()[0] == f"### {title}"


def test_a_table_of_times_has_no_ratio(tmp_path):
    tables = {"1": {"measures": ["bias"]}, "2": {"measures": ["median_seconds"]}}
    found = results(cell("a", ERRORS, estimand="log_or"), report={"tables": tables})
    table = summarised(tmp_path, found)
    assert "Ratio (geometric mean)" in table("table-1")["Measure"].tolist()
    assert table("table-2")["Measure"].tolist() == ["Median CPU seconds", "Replicates"]


def test_wild_estimators_do_not_round_a_good_one_to_zero(tmp_path):
    sizes = {"good": 0.3, "wild": 300, "wilder": 900}
    found = results(*(cell(name, np.resize([size, -size], 60)) for name, size in sizes.items()))
    table = summarised(tmp_path, found)("performance-ate").set_index("Measure")
    assert [text.split()[0] for text in table.loc["RMSE", list(sizes)]] == ["0.30", "300", "900"]
