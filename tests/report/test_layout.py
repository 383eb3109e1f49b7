from pathlib import Path

import pytest
from pydantic import ValidationError

from plasmode.errors import InputError
from plasmode.performance.published import read_published
from plasmode.study.layout import Report, select

HEADER = "table,scenario,estimator,measure,published\n"


def test_unknown_names_are_refused_with_a_suggestion():
    with pytest.raises(ValidationError, match="Did you mean 'coverage'"):
        Report(tables={"1": {"measures": ["coverge"]}})
    report = Report(figures={"1": {"scenarios": ["main"], "estimators": ["tmel"]}})
    with pytest.raises(InputError, match=r"report\.figures\.1.*Did you mean 'tmle'"):
        report.check(["main"], ["tmle"])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "cannot read"),
        ("table,scenario\n", "add estimator, measure, published"),
        (HEADER + "1,s,e,bias,n/a\n", ":2: 'n/a' is not a number"),
        (HEADER + "1,s,,bias,1\n", "'estimator' is blank"),
        (HEADER + "1,s,e,bais,1\n", "Did you mean 'bias'"),
        (HEADER + "1,s,e,bias,1\n" * 2, ":3: this cell is already"),
    ],
)
def test_a_faulty_published_file_is_refused(tmp_path, text, complaint):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_published(tmp_path / "p.csv")


def test_the_bundled_published_figures_cover_ten_tables():
    rows = read_published(Path(__file__).parents[2] / "config" / "refine2_published.csv")
    assert {row["table"] for row in rows} == {*map(str, range(1, 11)), "sensitivity"}


def test_a_published_file_from_a_spreadsheet_reads_like_a_clean_one(tmp_path):
    (tmp_path / "clean.csv").write_text(HEADER + "2,s,a,bias,0.5\n")
    saved = (
        "From the paper\n\nTable; Scenario;Estimator;Measure;Published;\n2;s;a;bias;0,5;\n;;;;;\n"
    )
    (tmp_path / "saved.csv").write_text(saved)
    assert read_published(tmp_path / "saved.csv") == read_published(tmp_path / "clean.csv")


GRID = {"kind": "intervals", "estimators": ["iv"], "columns": ["x", "y"], "rows": {"r": ["a", "b"]}}


@pytest.mark.parametrize(
    ("section", "layout", "complaint"),
    [
        ("tables", {"scenarios": "c*"}, r"unknown scenario 'c\*'"),
        ("tables", {"labels": {"ivv": "IV"}}, "Did you mean 'iv'"),
        ("tables", {"estimand": "att"}, "none of its estimators gives 'att'.*ate, late"),
        ("tables", {"estimators": "ols", "estimand": "late"}, "gives 'late'"),
        ("tables", {"truth": "late"}, "scenario 'b' has no true 'late'"),
        ("tables", {"measures": [{"label": "x"}]}, "either a 'measure' or a 'diagnostic'"),
        ("tables", {"measures": [{"measure": "iqr", "spread": True}]}, "these measures only"),
        ("tables", {"group_by": "estimator"}, "needs 'columns: measures'"),
        ("tables", {"flagged": "exclude", "measures": [{"diagnostic": "f"}]}, "all replicates"),
        ("figures", GRID | {"rows": {"r": ["a"]}}, "one scenario for each"),
        ("figures", GRID | {"rows": {"r": ["a", "c"]}}, "unknown scenario 'c'"),
        ("figures", GRID | {"estimators": None}, "needs an 'estimator'"),
        ("figures", GRID | {"estimators": "*"}, r"unknown estimator '\*'"),
        ("figures", GRID | {"kind": "zip"}, "a grid needs"),
        ("figures", {"observed": True}, "'kind: balance' only"),
    ],
)
def test_a_layout_that_cannot_be_filled_is_refused(section, layout, complaint):
    def check(given):
        report = Report.parse(given)
        report.check(["a", "b"], ["ols", "iv"])
        report.check_estimands(
            {"ols": ["ate"], "iv": ["late"]}, {"a": ["ate", "late"], "b": ["ate"]}
        )

    check({"tables": {"1": {"scenarios": "a*", "truth": "late"}}, "figures": {"1": GRID}})
    with pytest.raises(InputError, match=complaint):
        check({section: {"1": layout}})


def test_a_name_is_taken_as_it_stands_before_it_is_a_glob():
    assert select(["b*", "a[1]", "*"], ["a1", "a[1]", "b2", "b1"]) == ["b2", "b1", "a[1]", "a1"]
