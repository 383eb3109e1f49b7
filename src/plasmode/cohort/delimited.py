"""CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from plasmode.cohort.grid import HEAD_ROWS, Row, check_size, table_from
from plasmode.errors import InputError

# The comma comes last because decimal commas make it look like a separator too.
_SEPARATORS = "\t;|,"


def read_delimited(
    path: Path, encoding: str, expected: tuple[str, ...]
) -> tuple[pd.DataFrame, str]:
    """The text columns, and the separator found."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            count = 0
            while block := file.read(2**24):
                count += block.count("\n")
                check_size(count - HEAD_ROWS, 0)
            file.seek(0)
            head = list(islice(file, HEAD_ROWS))
            separator = _separator(head)
            lines = chain(_with_row_names_headed(head, separator), file)
            return table_from(_rows(lines, separator), expected), separator
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"it cannot be read as text ({error}). Save it as 'CSV UTF-8', or set data.encoding: "
            "cp1252 for Excel's plain CSV, utf-16 for its 'Unicode Text'."
        ) from None


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # An unclosed quote would swallow the rows below it into one cell.
            if reader.line_num > line and _swallows_rows(cells, separator):
                raise csv.Error("a quote is not closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. Check the quotes on that line.") from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    return any("\n" in cell and cell.count(separator) >= max(len(cells) - 1, 2) for cell in cells)


def _widths(lines: list[str], separator: str) -> list[int]:
    unquoted = (re.sub(r'"[^"]*"', "", line) for line in lines)
    return [line.count(separator) + 1 for line in unquoted]


def _separator(head: list[str]) -> str:
    def agreeing_lines(separator: str) -> int:
        widths = Counter(width for width in _widths(head, separator) if width > 1)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreeing_lines)
    return best if agreeing_lines(best) else " "


def _with_row_names_headed(head: list[str], separator: str) -> list[str]:
    """R's write.table puts quoted row numbers in a first column that has no header cell."""
    widths = _widths(head, separator)
    numbered = all(re.match(rf'"\d+"{re.escape(separator)}', line) for line in head[1:])
    if numbered and len(head) > 1 and set(widths[1:]) == {widths[0] + 1}:
        return ['""' + separator + head[0], *head[1:]]
    return head
