import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from plasmode.cohort import grid, read
from plasmode.cohort.load import prepare, read_source
from plasmode.errors import InputError
from plasmode.study.data import Data

REFERENCE = Path(__file__).parents[1] / "reference" / "cohort"
TABLE = pd.DataFrame(
    {
        "treat": [1.0, 0, 1, 0, 1, 0],
        "y": [1.5, -2.25, 4.6, 0.125, 1234.5, 3],
        "age": [30, 41, np.nan, 52, 63, 74],
        "site": ["north", "São Paulo", "north", "East, far", "north", "East, far"],
        "smoker": [1, 0, 0, np.nan, 1, 0],
    }
)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
SITES = {1: "north", 2: "São Paulo", 3: "East, far"}
CODED = TABLE.assign(site=[1, 2, 1, 3, 1, 3])


def cohort(path, covariates=("age", "site", "smoker"), **keys):
    data = Data(path=str(path), treatment="treat", outcome="y", missing="complete_cases", **keys)
    return prepare(read_source(data), data, covariates, seed=1)


def assert_is_the_table(path, **keys):
    found = cohort(path, **keys)
    expected = TABLE.dropna().reset_index(drop=True)
    expected["site"] = pd.Categorical(expected.site, ["East, far", "north", "São Paulo"])
    pd.testing.assert_frame_equal(found.frame, expected, check_exact=True)
    assert (found.rows_read, found.missing) == (6, {"age": 1, "smoker": 1})
    assert found.checksum() == cohort(REFERENCE / "write_csv.csv").checksum()


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return save


@pytest.mark.parametrize(
    "name", ["write_csv.csv", "write_csv2.csv", "write_table.txt", "frame.rds", "tibble.rds"]
)
def test_files_saved_by_r(name):
    assert_is_the_table(REFERENCE / name)
    assert list(read.read_table(REFERENCE / name)) == [*TABLE, "visit"]
    with pytest.raises(InputError, match="date"):
        cohort(REFERENCE / name, ["visit"])


SPELLINGS = {
    "bom and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "semicolons": TABLE.to_csv(index=False, sep=";"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "titles": "Cohort,,,,\nExported,2024\n\n" + CSV,
    "empty rows": CSV.replace("\n", "\n,,,,\n\n"),
    "empty columns": CSV.replace("\n", ",,\n"),
    "closing note": CSV + "\nSource: registry\n",
    "padding": TABLE.to_csv(index=False, sep=";").replace(";", " ;  "),
    "row numbers": TABLE.to_csv(),
    "na": TABLE.to_csv(index=False, na_rep="#N/A"),
    "thousands": CSV.replace("1234.5", '"1,234.5"').replace("-", "\u2212"),
    "invisible": CSV.replace("São Paulo", "Sa\u0303o\u00a0Paulo").replace("north", "north\0", 1),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_text_spellings(name, saved):
    assert_is_the_table(saved(SPELLINGS[name]))
    assert list(read.read_table(saved(SPELLINGS[name]))) == list(TABLE)


WRITERS = {
    "titled.xlsx": lambda path: TABLE.to_excel(path, startrow=2, startcol=1),
    "single.parquet": lambda path: TABLE.astype({"y": "float32", "age": "Int64"}).to_parquet(path),
    "indexed.parquet": lambda path: TABLE.set_index("site").to_parquet(path),
    "single.dta": lambda path: CODED.astype({"y": "float32"}).to_stata(
        path, value_labels={"site": SITES}, version=118
    ),
    "labels.sav": lambda path: pyreadstat.write_sav(
        CODED.fillna({"age": 999}),
        path,
        variable_value_labels={"site": SITES, "age": {999: "refused"}},
        missing_ranges={"age": [999]},
    ),
    "sas.xpt": lambda path: pyreadstat.write_xport(TABLE, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_formats(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert_is_the_table(tmp_path / name)


def test_a_labelled_code_among_numbers_is_not_a_number(tmp_path):
    path = tmp_path / "data.sav"
    labels = {"age": {999: "refused"}}
    pyreadstat.write_sav(TABLE.fillna({"age": 999}), path, variable_value_labels=labels)
    with pytest.raises(InputError, match="row 3: 'refused' is not a number"):
        cohort(path)
    assert_is_the_table(path, na="refused")
    assert cohort(path, value_labels=False).frame.age.max() == 999


def test_sheets(tmp_path):
    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for name, table in sheets.items():
                table.to_excel(book, sheet_name=name, index=False)
        return tmp_path / "book.xlsx"

    assert_is_the_table(write(notes=TABLE[["site"]], data=TABLE))
    path = write(old=TABLE.head(2), new=TABLE)
    assert_is_the_table(path, sheet="new")
    with pytest.raises(InputError, match=r"data\.sheet to one of: old, new"):
        cohort(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding, saved):
    assert_is_the_table(saved(CSV, encoding), encoding=encoding)
    with pytest.raises(InputError, match=r"data\.encoding"):
        cohort(saved(CSV, encoding))


@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
def test_an_unclear_decimal_mark_is_never_guessed(mark, other, saved):
    path = saved(f"treat;y\n1;950\n0;1{mark}234\n1;7\n")
    with pytest.raises(InputError, match=rf"line 3: '1{mark}234' .* data\.decimal"):
        cohort(path, [])
    assert cohort(path, [], decimal=mark).frame.y[1] == 1.234
    assert cohort(path, [], decimal=other).frame.y[1] == 1234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\n" + CSV.replace("52.0", "unknown"), "'age', line 7: 'unknown' is not a number"),
        (CSV.replace("4.6", "4,6"), "line 4 has 6 cells"),
        (CSV.replace("4.6,", ""), "line 4 has 4 cells"),
        (CSV.replace("São", '"São'), "line 3"),
        (CSV.replace("4.6", '"4,6"'), "line 4: '4,6' can be read as more than one number"),
        (CSV + "3,1241,260,,2\n", "'3' in line 8"),
        (
            CSV.replace("smoker", "age,smoker").replace(".0\n", ".0,1\n").replace(",\n", ",,\n"),
            "2 columns are named 'age'",
        ),
        ("1,2\n3,4\n", "column names"),
        ("treat,y\n", "no rows"),
        ("", "empty"),
    ],
)
def test_refusals(text, message, saved):
    with pytest.raises(InputError, match=message):
        cohort(saved(text))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav", "sas7bdat", "rds", "docx"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_mislabelled_file(suffix, saved):
    path = saved(CSV)
    with pytest.raises(InputError, match="cannot be read"):
        read.read_table(path.rename(path.with_suffix(f".{suffix}")))


def test_a_missing_library_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(InputError, match=r"pip install '\.\[formats\]'"):
        read.read_table(REFERENCE / "frame.rds")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (read, "MAX_FILE_BYTES", "GiB"),
        (grid, "MAX_ROWS", "4 rows"),
        (grid, "MAX_COLUMNS", "4 columns"),
        (grid, "MAX_CELLS", "4 cells"),
    ],
)
def test_limits(module, limit, message, monkeypatch, saved):
    monkeypatch.setattr(module, limit, 4)
    with pytest.raises(InputError, match=message):
        read.read_table(saved(CSV))
