"""Excel, Parquet, Stata, SAS, SPSS and RDS files, each through its library."""

import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from plasmode.cohort.grid import HEAD_ROWS, check_size, is_header, table_from
from plasmode.errors import InputError, suggestion
from plasmode.study.data import Data


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"reading it needs {name}. In plasmode's folder, run: pip install '.[formats]'"
        ) from None


def _excel(path: Path, data: Data) -> pd.DataFrame:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", data.decimal or ".")
        return str(cell)

    with _library("python_calamine").CalamineWorkbook.from_path(path) as book:
        if data.sheet is not None and data.sheet not in book.sheet_names:
            hint = suggestion(data.sheet, book.sheet_names)
            raise InputError(f"there is no sheet '{data.sheet}'. {hint}")
        names = book.sheet_names if data.sheet is None else [data.sheet]
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheets = [sheet for sheet in loaded if sheet.height]
    expected = (data.treatment, data.outcome)
    if len(sheets) > 1:
        heads = ((sheet, sheet.to_python(nrows=HEAD_ROWS)) for sheet in sheets)
        sheets = [s for s, head in heads if any(is_header(row, expected) for row in head)] or sheets
    if len(sheets) > 1:
        choices = ", ".join(sheet.name for sheet in sheets)
        raise InputError(f"it has several sheets. Set data.sheet to one of: {choices}.")
    if not sheets:
        raise InputError("the sheet is empty.")
    check_size(sheets[0].height, sheets[0].width)
    rows = enumerate(sheets[0].to_python(), start=sheets[0].start[0] + 1)
    cells = ((number, [text(cell) for cell in row]) for number, row in rows)
    return table_from(cells, expected)


def _parquet(path: Path, data: Data) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    # pandas' own reader needs gigabytes for a file of many thousand columns.
    with ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read().to_pandas()
    named = [name for name in table.index.names if name is not None and name not in table]
    return table.reset_index(named) if named else table


def _readstat(function: str, path: Path, data: Data) -> pd.DataFrame:
    read = getattr(_library("pyreadstat"), function)
    _, meta = read(path, metadataonly=True)
    check_size(meta.number_rows or 0, meta.number_columns)
    table, meta = read(path)
    for name, stored in meta.readstat_variable_types.items():
        if stored == "float" and table[name].dtype.kind == "f":
            table[name] = table[name].astype("float32")
    for name, labels in meta.variable_value_labels.items() if data.value_labels else ():
        table[name] = _labelled(table[name], labels)
    return table


def _labelled(codes: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """Labels in place of codes. Where only some have one, the column is numbers among words."""
    present = codes.dropna().unique()
    if not any(code in labels for code in present):
        return codes
    text = codes.map({code: labels.get(code, str(code)) for code in present})
    return text.astype("category") if all(code in labels for code in present) else text


def _rds(path: Path, data: Data) -> pd.DataFrame:
    rdata = _library("rdata")

    def labelled(codes: Any, attributes: dict[str, Any]) -> Any:
        if not data.value_labels or "labels" not in attributes:
            return codes
        named = attributes["labels"].to_series()
        return _labelled(pd.Series(codes), dict(zip(named, named.index, strict=True))).array

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "haven_labelled": labelled,
        "Date": lambda days, _: pd.to_datetime(days, unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
        "integer64": lambda bits, _: (
            pd.Series(bits.view("int64")).where(lambda x: x > -(2**63)).array
        ),
    }
    with warnings.catch_warnings():
        # It warns of each class it passes over on the way to data.frame, such as a tibble's.
        warnings.filterwarnings("ignore", "Missing constructor")
        table = rdata.read_rds(path, constructor_dict=classes)
    if not isinstance(table, pd.DataFrame):
        raise InputError("it does not hold a data frame. Save one with saveRDS().")
    return table


READERS: dict[str, Callable[[Path, Data], pd.DataFrame]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _excel),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".sav", ".zsav"), partial(_readstat, "read_sav")),
    ".dta": partial(_readstat, "read_dta"),
    ".sas7bdat": partial(_readstat, "read_sas7bdat"),
    ".xpt": partial(_readstat, "read_xport"),
    ".rds": _rds,
}
