"""A data file as a table."""

from pathlib import Path

import pandas as pd

from plasmode.cohort.cells import parse_columns
from plasmode.cohort.delimited import read_delimited
from plasmode.cohort.formats import READERS
from plasmode.cohort.grid import check_size, clean_text
from plasmode.errors import InputError, is_machine_fault, located
from plasmode.limits import MAX_FILE_BYTES
from plasmode.study.data import Data

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", "")
SUFFIXES = (*filter(None, _TEXT), *READERS)
_ROW_NUMBER_NAMES = ("", "Unnamed: 0", "...1")  # as R, pandas and readr leave them


def read_table(path: Path | str, data: Data | None = None) -> pd.DataFrame:
    """Columns of numbers are floats, and for text and Excel files the index is the line.

    A column that cannot be understood stays text: it is an error only once a study uses it.
    """
    path = Path(path)
    data = data or Data(path=str(path), treatment="treatment", outcome="outcome")
    with located(str(path)):
        table, separator = _read(path, data)
        check_size(*table.shape)
        if table.empty:
            raise InputError("it has no rows of data.")
    if table.index.name != "line":
        table = table.reset_index(drop=True)
    names, columns = [], []
    for place, (written, column) in enumerate(table.items()):
        name = clean_text(written)
        if place == 0 and name in _ROW_NUMBER_NAMES and column.is_unique:
            continue
        if not name and not column.astype("str").str.strip().any():
            continue
        names.append(name or f"X{place + 1}")
        columns.append(column)
    parsed = parse_columns(columns, data, point_is_usual=separator != ";")
    table = pd.DataFrame(dict(enumerate(parsed)), index=table.index)
    return table.set_axis(names, axis="columns")


def _read(path: Path, data: Data) -> tuple[pd.DataFrame, str | None]:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError("there is no such file. Check the path.")
    if suffix not in (*_TEXT, *READERS):
        known = ", ".join(SUFFIXES)
        raise InputError(f"'{suffix}' files cannot be read. Save it as one of: {known}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"it is over {MAX_FILE_BYTES // 2**30} GiB. Keep only what the study needs."
        )
    try:
        if suffix in _TEXT:
            return read_delimited(path, data.encoding, (data.treatment, data.outcome))
        return READERS[suffix](path, data), None
    except InputError:
        raise
    except Exception as error:  # each library has its own kinds, for a damaged or mislabelled file
        if is_machine_fault(error):
            raise
        raise InputError(
            f"it cannot be read as a {suffix} file ({error}). Check it, or save it again."
        ) from error
