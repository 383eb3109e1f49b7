import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plasmode.cohort.design import Design
from plasmode.cohort.formula import Formula
from plasmode.errors import InputError

REFERENCE = Path(__file__).parents[1] / "reference" / "cohort"
FRAME = pd.read_csv(REFERENCE / "data.csv").astype({"g": "category"})
DESIGNS = json.loads((REFERENCE / "designs.json").read_bytes())


def design(text, frame=FRAME):
    return Design(Formula.parse(text, list(frame)), frame)


@pytest.mark.parametrize("r", DESIGNS, ids=lambda r: r["formula"])
def test_names_and_values_are_those_of_r(r):
    ours = design(r["formula"])
    assert list(ours.formula.terms) == r["terms"]
    assert list(ours.columns) == r["columns"]
    matrix = ours.matrix(FRAME)
    assert matrix.dtype == np.float64 and matrix.flags.c_contiguous
    np.testing.assert_allclose(matrix, r["matrix"], rtol=1e-9, atol=1e-10)
    if "new" in r:
        new = FRAME.assign(A=1.0, x=2 * FRAME.x).head(6)
        np.testing.assert_allclose(ours.matrix(new), r["new"], rtol=1e-9, atol=1e-10)


def test_random_formulas_expand_and_are_coded_as_in_r():
    def unordered(labels):
        return [sorted(label.split(":")) for label in labels]

    for r in json.loads((REFERENCE / "expansions.json").read_bytes()):
        ours = design(r["formula"])
        assert unordered(ours.formula.terms) == unordered(r["terms"]), r["formula"]
        assert sorted(unordered(ours.columns)) == sorted(unordered(r["columns"])), r["formula"]
        assert Formula.parse(str(ours.formula), list(FRAME)) == ours.formula


@pytest.mark.parametrize("r", DESIGNS, ids=lambda r: r["formula"])
def test_a_row_does_not_depend_on_the_rows_beside_it(r):
    ours, rows = design(r["formula"]), [3, 3, 7]
    np.testing.assert_allclose(ours.matrix(FRAME.iloc[rows]), ours.matrix(FRAME)[rows], atol=1e-14)


def test_interactions_follow_the_treatment():
    ours = design("Y ~ factor(A) * x + I(A * z - mean(A))")
    assert ours.column_terms == (("A",), ("x",), ("A", "z"), ("A", "x"))
    for a in (0.0, 1.0):
        expected = np.column_stack([np.full(24, a), FRAME.x, a * FRAME.z - 0.5, a * FRAME.x])
        np.testing.assert_allclose(ours.matrix(FRAME.assign(A=a)), expected)


def test_intercept_only():
    assert design("A ~ 1").matrix(FRAME).shape == (24, 0)


def test_a_level_absent_from_the_rows_has_no_column():
    assert design("Y ~ g", FRAME[FRAME.g != "a"]).columns == ("gc",)
    assert design("Y ~ x * g", FRAME[FRAME.g == "a"]).columns == ("x",)


def test_an_unseen_level_is_not_taken_for_the_reference():
    with pytest.raises(InputError, match="in 8 of 24 rows"):
        design("Y ~ g", FRAME[FRAME.g != "c"]).matrix(FRAME)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("log(A)", r"log\(A\) is not finite or not defined in 12 of 24 rows"),
        ("I(log(A - 1) > 0)", "in 12 of 24 rows"),
        ("ns(log(A), 2)", "not finite in 12 of 24 rows"),
        ("I(1e200 * z):I(1e200 * age)", "in 24 of 24 rows"),
        ("cut(k, c(1, 2, 10))", "in 8 of 24 rows"),
        ("poly(x, 1e9)", "degree must be a whole number from 1 to 100"),
        ("ns(x, df = 1e9)", "df must be a whole number"),
        ("cut(x, 1e9)", "breaks must be a whole number"),
        ("I(x %in% 1:1e12)", "a sequence may have"),
        ("poly(A, 2)", "less than the number of different values"),
        ("ns(A, 4)", "Lower df"),
        ("ns(x, dof = 4)", r"ns\(\) does not take these arguments"),
        ("log(g)", "used as a number"),
        ("I(g == 'd')", "no level 'd'"),
        ("I(k == c(1, 2))", "use %in%"),
        ("mean(x)", "same in every row"),
        ("relevel(k, ref = 2)", "needs a category"),
    ],
)
def test_refusals(terms, message):
    with pytest.raises(InputError, match=message):
        design(f"Y ~ {terms}").matrix(FRAME)


def test_huge_categories_are_refused_before_they_are_expanded():
    rows = np.arange(100_000.0)
    frame = pd.DataFrame({"Y": rows, "id": rows, "a": rows % 900, "b": rows % 800})
    with pytest.raises(InputError, match="100,000 levels"):
        design("Y ~ factor(id)", frame)
    with pytest.raises(InputError, match="720,000 columns"):
        design("Y ~ factor(a):factor(b)", frame)


def test_importing_loads_no_slow_library():
    code = "import sys, plasmode.cohort.design; print({'scipy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
