import json
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from report.synthetic import OBSERVED, TRUTH, cell, results

from plasmode.performance.published import read_published
from plasmode.report.build import console_summary, write_report, write_summary
from plasmode.report.text import file_stem

ERRORS = np.random.default_rng(1).normal(size=60)
HOSTILE = "=../<script>x</script> $\\bad{ & 50%_|[a](b) 名\n"
PUBLISHED = """table,scenario,estimator,measure,term,published
2,s,a,median_bias,,0.1234
2,s,a,mse,,0.5
2,s,absent,median_bias,,0.2
3,s,a,coverage,,0.9
8,s,,outcome_model,z:x,-0.7
"""
LAYOUT = {
    "estimators": ["a", "absent"],
    "measures": [
        {"measure": "median_bias", "scale": 100, "digits": 2},
        {"measure": "bvar_plus_squared_bias", "published_as": "mse", "label": "MSE", "digits": 3},
    ],
}


def build(found, folder):
    write_summary(found, folder)
    write_report(found, folder)
    return re.sub(r"base64,[^\"]+", "", (folder / "report.html").read_text(encoding="utf-8"))


def table(folder, name):
    return pd.read_csv(folder / "tables" / f"{name}.csv", dtype=str, na_filter=False)


@pytest.fixture
def paper(tmp_path):
    (tmp_path / "given.csv").write_text(PUBLISHED)
    found = results(
        cell("a", [0.1, 0.2, 0.6]),
        report={"tables": {"2": LAYOUT}},
        published=read_published(tmp_path / "given.csv"),
        partial=["only some cells ran"],
    )
    write_summary(found, tmp_path)
    return tmp_path


def test_tables_follow_their_layout_beside_the_published_figures(paper):
    ours = table(paper, "table-2")
    assert ours["Measure"].tolist() == ["Median bias x 100", "MSE", "Replicates"]
    assert ours["a"].tolist() == ["20.00", "0.160", "3"]
    assert set(ours["absent"]) == {""}
    beside = table(paper, "published-2")
    assert beside["a"][0].startswith("20.00 (")
    assert beside.loc[1, ["Source", "a", "absent"]].tolist() == ["Published", "12.34", "20.00"]
    rows = pd.read_csv(paper / "published.csv")
    assert rows["ours"].tolist() == pytest.approx([0.2, 0.16, np.nan, 1], nan_ok=True)
    assert rows["replicates"].tolist() == [3, 3, 0, 3]


def test_an_interaction_matches_in_either_order(paper):
    row = table(paper, "published-8").set_index("Term").loc["x:z"]
    assert row[["Outcome model, ours", "Outcome model, published"]].tolist() == ["-0.75", "-0.70"]


def test_partial_results_say_so_everywhere(paper):
    files = [*(paper / "tables").iterdir(), paper / "verdict.json"]
    assert len(files) == 8 * 3 + 1
    assert all("Partial results: only some cells ran" in path.read_text() for path in files)


def test_stale_files_go_and_the_users_stay(paper):
    (paper / "tables" / "mine.csv").touch()
    (paper / "figures").mkdir()
    (paper / "figures" / "figure-9.png").touch()
    build(results(cell("a", ERRORS)), paper)
    assert {p.stem for p in (paper / "tables").iterdir()} == {"mine", "performance-ate", "timing"}
    assert not (paper / "published.csv").exists()
    assert {p.name for p in (paper / "figures").iterdir()} == {
        f"{stem}.{suffix}"
        for stem in ("errors-ate-s", "intervals-ate-s", "zip-ate-s", "fidelity-s")
        for suffix in ("png", "pdf")
    }


def test_the_page_runs_from_the_verdict_to_the_observed_estimates(tmp_path):
    found = results(cell("a", [np.nan, *ERRORS], estimand="log_rr"), assignment="fixed")
    page = build(found, tmp_path)
    sections = re.findall(r'<section id="(\w+)"', page)
    assert (sections[0], sections[-1]) == ("verdict", "observed")
    expected = ["an arm has no events", "1 of 61", "treatment: fixed", "Overlap is poor", "3.4%"]
    expected += ["0.71", "pairs_matched", "Data-generating", f"{np.exp(OBSERVED):.3f}", "4.4%"]
    assert [text for text in expected if text not in page] == []
    assert not re.search(r'(src|href)="(?!#|data:)', page)


@pytest.mark.parametrize("blind", [False, True])
def test_a_blind_report_hides_all_that_gives_the_effect_away(tmp_path, blind):
    report = {
        "tables": {"1": {"kind": "coefficients"}, "2": {"measures": ["mean_estimate", "power"]}},
        "figures": {"1": {"kind": "coefficients"}},
    }
    page = build(results(cell("a", ERRORS), report=report, blind=blind), tmp_path)
    telling = [f"{OBSERVED:.3f}", f"{TRUTH:.2f}", ">Outcome<", "Mean estimate", "Figure 1"]
    assert [text in page for text in telling] == [not blind] * len(telling)


@pytest.mark.filterwarnings("error")
def test_hostile_names_stay_text(tmp_path):
    report = {"tables": {HOSTILE: {"title": HOSTILE}}, "figures": {HOSTILE: {"note": HOSTILE}}}
    folder = tmp_path / "out"
    page = build(results(cell(HOSTILE, ERRORS, scenario=HOSTILE), report=report), folder)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(page)
    assert "script" not in tags
    assert "&lt;script&gt;" in page
    assert list(tmp_path.iterdir()) == [folder]
    assert all(re.fullmatch(r"[a-z][\w.-]+", path.name, re.ASCII) for path in folder.rglob("*"))
    assert table(folder, "timing")["Scenario"][0] == f"'{HOSTILE}"
    latex, markdown = (
        (folder / "tables" / f"timing.{suffix}").read_text(encoding="utf-8")
        for suffix in ("tex", "md")
    )
    assert r"\$\textbackslash{}bad\{ \& 50\%\_\textbar{}" in latex
    assert r"\<script\>x\</script\> \$\\bad{ \& 50%\_\|\[a\](b)" in markdown


def test_names_that_look_alike_get_their_own_files():
    names = ["a b", "a/b", "a-b", "A-b", "x" * 300, "x" * 301]
    assert len({file_stem(name).lower() for name in names}) == len(names)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("errors", "se"), [([], 1), ([0.5], 1), ([np.nan] * 3, 1), ([0.0] * 30, 0), (ERRORS, np.nan)]
)
def test_scarce_results_still_make_a_report(tmp_path, errors, se):
    found = results(cell("a", errors, se))
    assert not re.search(r"\bnan\b", build(found, tmp_path) + console_summary(found))
    verdict = json.loads((tmp_path / "verdict.json").read_text())
    assert all(comparison["outcome"] != "chosen" for comparison in verdict["comparisons"])


def test_wide_tables_are_cut_into_panels_without_losing_a_cell(tmp_path):
    cells = [cell(f"e{i}", ERRORS, seconds=100 + i) for i in range(25)]
    write_summary(results(*cells, cell("e0", ERRORS, scenario="other")), tmp_path)
    text = (tmp_path / "tables" / "timing.md").read_text()
    assert (text.count("| Scenario"), text.count("| other")) == (3, 1)
    assert all(f"| {100 + i} " in text for i in range(25))


def test_the_console_shows_the_measures_and_then_the_verdict():
    *_, row, _, verdict = console_summary(results(cell("a", [1.0, 3.0]))).split("\n", 4)
    assert row.split()[:4] == ["a", "2", "2.00", "1.41"]
    assert "too few replicates" in verdict


def test_summaries_need_no_matplotlib():
    code = "import sys, plasmode.report.build; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
