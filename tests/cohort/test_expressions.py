import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plasmode.cohort.expressions import Expression
from plasmode.errors import InputError

REFERENCE = Path(__file__).parents[1] / "reference" / "cohort"
COLUMNS = dict(pd.read_csv(REFERENCE / "data.csv").items())


@pytest.mark.parametrize(
    "r", json.loads((REFERENCE / "expressions.json").read_bytes()), ids=lambda r: r["text"]
)
def test_values_are_those_of_r(r):
    expression = Expression(r["text"])
    for spelling in (expression, Expression(str(expression))):
        np.testing.assert_allclose(spelling.evaluate(COLUMNS), np.array(r["value"], float), 1e-9)


def test_extra_functions_are_called_afresh_with_their_keywords():
    draws = iter([1.0, 10.0])
    functions = {"normal": lambda mean, sd: mean + sd * next(draws)}
    expression = Expression("normal(w, sd = 2) - normal(w, sd = 2)")
    assert expression.variables == ("w",)
    assert expression.evaluate({"w": np.arange(2)}, functions).tolist() == [-18, -18]


def test_a_yes_no_column_can_be_compared_with_its_words():
    assert Expression("s == 'No'").evaluate({"s": np.array([1.0, 0.0])}).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [("agee", "Did you mean 'age'"), ("eval(x)", "not a function"), ("age == 'no'", "quotes")],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        Expression(text).evaluate(COLUMNS)
