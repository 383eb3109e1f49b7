"""The table inside rows of text cells, from a CSV file or a sheet."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from plasmode.errors import InputError
from plasmode.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS

Row = tuple[int, list[str]]  # its line in the file, and its cells
HEAD_ROWS = 50
_INVISIBLE = re.compile("[\x00\u200b\ufeff]")
_BATCH_CELLS = 500_000


def check_size(rows: int, columns: int) -> None:
    sizes = {"rows": (rows, MAX_ROWS), "columns": (columns, MAX_COLUMNS)}
    for what, (size, limit) in (sizes | {"cells": (rows * columns, MAX_CELLS)}).items():
        if size > limit:
            raise InputError(
                f"the table has more than {limit:,} {what}. Keep only what the study needs."
            )


def clean_text(text: object) -> str:
    """A name or level as it looks, so that invisible differences do not make two of it."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", str(text)))
    return " ".join(visible.split())


def is_header(cells: Iterable[object], expected: Sequence[str]) -> bool:
    return set(expected) <= set(map(clean_text, cells))


def table_from(rows: Iterable[Row], expected: Sequence[str]) -> pd.DataFrame:
    """Text columns indexed by line, without titles, empty rows or closing notes."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise InputError("the file is empty.")
    start = _header_place([cells for _, cells in head], expected)
    names = head[start][1]
    check_size(0, len(names))
    lines: list[int] = []
    batches, batch = [], []
    for line, cells in _records(chain(head[start + 1 :], filled), names):
        lines.append(line)
        batch += cells
        if len(batch) > _BATCH_CELLS:
            check_size(len(lines), len(names))
            batches.append(pa.array(batch, pa.large_string()))
            batch = []
    flat = pa.concat_arrays([*batches, pa.array(batch, pa.large_string())])
    starts = np.arange(len(lines)) * len(names)
    text = pd.api.types.pandas_dtype("str")
    columns = {j: pd.array(flat.take(starts + j), dtype=text) for j in range(len(names))}
    table = pd.DataFrame(columns, index=pd.Index(lines, name="line"), copy=False)
    return table.set_axis(names, axis="columns")


def _header_place(head: list[list[str]], expected: Sequence[str]) -> int:
    for place, cells in enumerate(head):
        if is_header(cells, expected):
            return place
    counts = [_filled(cells) for cells in head]
    if max(counts) < 2:
        raise InputError("found only one column. Separate columns by commas, semicolons or tabs.")
    # The header may be one short, above row numbers; but so may a title, above the header.
    place = next(i for i, count in enumerate(counts) if count >= max(2, max(counts) - 1))
    following = head[place + 1] if place + 1 < len(head) else []
    if _filled(following) > counts[place] and not any(map(_is_number, following)):
        place += 1
    if all(_is_number(cell) for cell in head[place] if cell.strip()):
        raise InputError("the first row holds numbers. Add a row of column names above it.")
    return place


def _records(rows: Iterable[Row], names: list[str]) -> Iterator[Row]:
    width = len(names)
    named = max(place for place, name in enumerate(names) if name.strip()) + 1
    notes: list[Row] = []
    for row in rows:
        first = row[1][0]
        if not any(map(str.strip, islice(row[1], 1, None))) and not _is_number(first):
            notes.append(row)  # a record only if others follow
            continue
        for line, cells in (*notes, row):
            if len(cells) < named or _filled(cells[width:]):
                raise InputError(
                    f"line {line} has {len(cells)} cells, but the header has {width}. Give every "
                    "row one cell per column, and put quotes round a cell that holds the separator."
                )
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]
        notes = []


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_number(cell: str) -> bool:
    return cell.strip().lstrip("-").replace(".", "").replace(",", "").isdecimal()
