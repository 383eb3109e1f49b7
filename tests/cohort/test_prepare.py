import numpy as np
import pandas as pd
import pytest

from plasmode.cohort.load import prepare, usable_columns
from plasmode.errors import InputError
from plasmode.study.data import Data

ROWS = 24


def data(**keys):
    return Data(path="cohort.csv", treatment="A", outcome="Y", **keys)


def table(**columns):
    given = {"A": [0, 1], "Y": range(ROWS)} | columns
    return pd.DataFrame({name: (list(cells) * ROWS)[:ROWS] for name, cells in given.items()})


def cohort(frame, seed=1, **keys):
    return prepare(frame, data(**keys), list(frame), seed)


@pytest.mark.parametrize(
    ("values", "chosen"),
    [
        ([0, 1], None),
        ([False, True], None),
        (["No", "YES"], None),
        (["false", "True"], None),
        (["No", "Yes"], True),
        (["No", "Yes"], "Yes"),
        (["Yes", "No"], False),
        ([1, 0], 0),
        ([2, 1], 1),
        ([1, 2], "2"),
        (["No RHC", "RHC"], "RHC"),
        (["placebo", "yes"], True),
    ],
)
def test_the_second_value_is_coded_one(values, chosen):
    found = cohort(table(A=values, Y=values), treated=chosen, event=chosen)
    assert found.binary
    assert found.frame.A.tolist() == found.frame.Y.tolist() == [0.0, 1.0] * 12
    assert found.treated.lower() == found.event.lower() == str(values[1]).lower()


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"A": [1, 2]}, {}, "Set data.treated"),
        ({"A": ["RHC", "No RHC"]}, {}, "Set data.treated"),
        ({"A": ["RHC", "No RHC"]}, {"treated": "rhc"}, "Give one of those"),
        ({"A": [1, 2]}, {"treated": True}, "Give one of those"),
        ({"A": [0, 1, 2]}, {"treated": 1}, "must have two values"),
        ({"Y": [1, 2]}, {}, "Set data.event"),
        ({"Y": ["a", "b", "c"]}, {}, "must have two values"),
        ({}, {"event": 1}, "must have two values"),
        ({"Y": [5]}, {}, "does not vary"),
        ({"x": [1, None]}, {"missing": "complete_cases"}, "'A' does not vary"),
        ({"x": [1, 2, "?"]}, {}, r"'x', row 3: '\?' is not a number"),
        ({"x": [1, 2, "\uff13"]}, {}, "row 3: .* is not a number"),
        ({"x": [1, np.inf]}, {}, "row 2: 'inf' is not finite"),
        ({"x": ["12%", "15%"]}, {}, "unit or symbol"),
        ({"x": [f"{i} kg" for i in range(11)]}, {}, "unit or symbol"),
        ({"x": ["01/02/2024", "03/02/2024"]}, {}, "is a date"),
        ({"x": ["01JAN2024", "02JAN2024"]}, {}, "is a date"),
        ({"x": [f"P{i}" for i in range(ROWS)]}, {}, "identifier"),
        ({"x": ["Male", "Male", "male", "Female"]}, {}, "'male' is also spelled 'Male'"),
        ({"x": ["yes", "yes", "no", "Y"]}, {}, "'Y' is also spelled 'yes'"),
        ({"x": [None]}, {"missing": "impute"}, "has no values"),
        ({"age": [1]}, {"categorical": "agee"}, "Did you mean 'age'"),
    ],
)
def test_refusals(columns, keys, message):
    with pytest.raises(InputError, match=message):
        cohort(table(**columns), **keys)


@pytest.mark.parametrize(
    ("levels", "keys"),
    [
        (["> $50k", "$11-$25k", "$25-$50k", "Under $11k"], {}),
        (["a b", "a_c", "a-d", "ab", "é", "f", "None", "White"], {}),
        (["18-24", "25-64", "65+"], {}),
        (["0", "1", "2+"], {"categorical": ["x"]}),
        ([1, 2, 10], {"categorical": ["x"]}),
    ],
)
def test_categories_are_sorted_and_survive_parquet(levels, keys, tmp_path):
    frame = cohort(table(x=levels[::-1]), **keys).frame
    assert list(frame.x.cat.categories) == list(map(str, levels))
    frame.to_parquet(tmp_path / "cohort.parquet", index=False)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "cohort.parquet"), frame)


def test_only_columns_in_use_must_make_sense():
    frame = table(x=[1, 2], id=[f"P{i}" for i in range(ROWS)], gaps=[1, None])
    assert list(prepare(frame, data(), ["x"], 1).frame) == ["A", "Y", "x"]
    usable, refused = usable_columns(frame, data())
    assert (usable, list(refused)) == (["x", "gaps"], ["id"])


def test_checksum_follows_values_not_layout():
    frame = table(x=[0.0, 2.0], g=["a", "b"])
    original = cohort(frame)
    rearranged = frame.iloc[:, ::-1].assign(x=frame.x.replace(0.0, -0.0)).set_axis([7] * ROWS)
    assert cohort(rearranged).checksum() == original.checksum()
    for changed in (frame.assign(x=frame.x + 1e-12), frame.replace("b", "c")):
        assert cohort(changed).checksum() != original.checksum()
        assert cohort(changed).checksum(["Y", "A"]) == original.checksum(["A", "Y"])


def test_missing_values_need_a_policy():
    frame = table(Y=[None, *range(23)], x=[1, 2, -999, 4, 5, 6])
    with pytest.raises(InputError, match=r"5 of 24 rows .*\(x: 4, Y: 1\).* data\.missing"):
        cohort(frame, na=-999)
    for policy, rows in [("complete_cases", 19), ("impute", 23)]:
        found = cohort(frame, na=-999, missing=policy)
        assert (len(found.frame), found.rows_read, found.missing) == (rows, 24, {"Y": 1, "x": 4})
        assert found.frame.x.min() == 1 and found.frame.notna().all(axis=None)


def with_gaps(rows):
    random = np.random.default_rng(0)
    x, g = random.normal(size=rows), random.choice(["a", "b", "c"], rows)
    a = (random.random(rows) < 1 / (1 + np.exp(-x))).astype(float)
    full = pd.DataFrame(
        {"A": a, "Y": a + x + (g == "b") + random.normal(size=rows), "x": x, "g": g}
    )
    gaps = full.copy()
    for name in "xg":
        gaps.loc[random.random(rows) < 0.7 / (1 + np.exp(1 - full.Y)), name] = None
    return full, gaps


def test_imputation_recovers_the_full_data_regression():
    def summary(frame):
        x = np.column_stack([np.ones(len(frame)), frame.A, frame.x, frame.g == "b"])
        return [*np.linalg.lstsq(x, frame.Y)[0], frame.x.mean(), frame.x.std(), x[:, 3].mean()]

    full, gaps = with_gaps(20_000)
    imputed = cohort(gaps, missing="impute").frame
    np.testing.assert_allclose(summary(imputed), summary(full), atol=0.05)
    assert abs(gaps.x.mean() - full.x.mean()) > 0.15
    assert imputed.x[gaps.x.notna()].equals(gaps.x.dropna())


def test_imputation_depends_on_the_seed_and_not_on_column_order():
    _, gaps = with_gaps(200)
    before = gaps.copy()
    first = cohort(gaps, missing="impute").checksum()
    assert cohort(gaps.iloc[:, ::-1], missing="impute").checksum() == first
    assert cohort(gaps, seed=2, missing="impute").checksum() != first
    pd.testing.assert_frame_equal(gaps, before)


def test_tied_donors_all_have_a_chance():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(2, size=(2000, 2)), columns=["A", "Y"])
    frame["x"] = np.where(frame.index < 1000, random.normal(size=2000), np.nan)
    assert cohort(frame, missing="impute").frame.x[1000:].nunique() > 300
