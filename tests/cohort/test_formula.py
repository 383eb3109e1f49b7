import pytest

from plasmode.cohort.formula import Formula
from plasmode.errors import InputError

COLUMNS = ["Y", "A", "x", "z", "g", "my `odd` name", "TRUE", "w01", "w02", "w03"]
WIDE = ["Y", *(f"V_{i}" for i in range(1, 332))]


def parse(text, **options):
    return Formula.parse(text, COLUMNS, **options)


def test_dot_leaves_out_the_response_and_the_excluded():
    assert str(Formula.parse("A ~ .", ["Y", "A", "x", "z"], exclude=["Y"])) == "A ~ x + z"
    assert str(Formula.parse("Y ~ .^2", ["Y", "A", "x"])) == "Y ~ A + x + A:x"
    assert Formula.parse("Y ~ . - x", ["Y", "A", "x"]).variables == ("A",)


@pytest.mark.parametrize(
    "text",
    [
        "Y ~ .",
        "A ~ 1",
        "Y ~ z:x + x + I(g == 'a\"b')",
        "Y ~ I((-x)^2 - (z - 1) / (x * z)) + (x > 1e-7)",
    ],
)
def test_the_expanded_text_parses_back(text):
    assert parse(str(parse(text))) == parse(text)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Y~A*x", "Y ~ 1 + A + x + x:A + `x`"),
        ("Y ~ I((x)**2.0)", "Y ~ I(x^2)"),
        ("Y ~ splines::ns(x,df=3L)", "Y ~ ns(x, df = 3)"),
        ("Y ~ poly(x, 2, raw=T)", "Y ~ poly(x, 2, raw = TRUE)"),
        ("Y ~ A:w01..w03", "Y ~ A:(w01 + w02 + w03)"),
        ("Y ~ (x + z)^1e9", "Y ~ x * z"),
    ],
)
def test_equivalent_spellings(first, second):
    assert str(parse(first)) == str(parse(second))


def test_a_run_goes_by_number_and_yields_to_a_real_column():
    assert Formula.parse("Y ~ V_9..V_11", WIDE[::-1]).terms == ("V_9", "V_10", "V_11")
    assert Formula.parse("Y ~ V_1..V_3", [*WIDE, "V_1..V_3"]).variables == ("V_1..V_3",)


def test_main_effects():
    formula = parse("Y ~ A * ns(x, 3) + relevel(factor(g), ref = '2') + factor(z) + I(z^2)")
    assert str(formula.main_effects()) == "Y ~ A + x + factor(g) + z"


def test_thirty_thousand_terms():
    columns = ["Y", *(f"v{i}" for i in range(30_000))]
    assert len(Formula.parse("Y ~ " + " + ".join(columns[1:]), columns).terms) == 30_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Y ~ x - 1", "intercept"),
        ("Y ~ -1 + x", "intercept"),
        ("Y ~ 0 + x", "intercept"),
        ("Y ~ x + offset(z)", "offset"),
        ("Y ~ x + Y", "both sides"),
        ("log(Y) ~ x", "one column name"),
        ("~ x", "response ~ terms"),
        ("Y ~ X", "Did you mean 'x'"),
        ("Y ~ log(zz)", "Did you mean 'z'"),
        ("Y ~ w01..w999999999", "no column 'w04'"),
        ("Y ~ w03..w01", "backwards"),
        ("Y ~ x + (1 | g)", "not a model term"),
        ("Y ~ 2 * x", "not a model term"),
        ("Y ~ x^0.5", "use I"),
        ("Y ~ x +", "ends too soon"),
        ("Y ~ x z", "backticks"),
        ("Y ~ I(1 < x < 2)", "chained"),
        ("Y ~ system('ls')", "'system' is not a function"),
        ("Y ~ I(__import__('os'))", "'__import__' is not a function"),
        ("Y ~ np.log(x)", "Did you mean 'log'"),
        ("Y ~ {x + 1}", "Unexpected"),
        pytest.param("Y ~ " + "(" * 5000 + "x" + ")" * 5000, "nested", id="brackets"),
        pytest.param("Y ~ x" + " * x" * 5000, "nested", id="chain"),
        pytest.param("Y ~ x" + " + x" * 600_000, "characters", id="length"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_all_pairs_of_331_columns_are_allowed_but_not_higher_orders():
    assert len(Formula.parse("Y ~ .^2", WIDE).terms) == 331 * 332 // 2
    with pytest.raises(InputError, match="too large"):
        Formula.parse("Y ~ .^5", WIDE)
