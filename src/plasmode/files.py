"""Atomic, versioned writes: a reader sees a whole file or none."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from plasmode.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once it is safely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: dict[str, Any], indent: int | None = None) -> None:
    write_text(path, _json(content, indent))


def ensure_json(path: Path, content: dict[str, Any]) -> None:
    """Write only if the file differs, so that its date shows when it last changed."""
    text = _json(content)
    if not path.exists() or path.read_bytes() != text.encode():
        write_text(path, text)


def read_json(path: Path) -> dict[str, Any]:
    content = json.loads(path.read_bytes())
    check_version(content["format_version"], path)
    return content


def write_parquet(path: Path, frame: "pd.DataFrame") -> None:
    versioned = frame.copy(deep=False)
    versioned.attrs = {"format_version": FORMAT_VERSION} | frame.attrs
    with atomic(path) as scratch:
        versioned.to_parquet(scratch, index=False, compression="zstd")


def write_row_groups(path: Path, frames: Iterable["pd.DataFrame"]) -> None:
    """One Parquet file, from which each frame can be read alone."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = [pa.table({name: frame[name].to_numpy() for name in frame}) for frame in frames]
    schema = tables[0].schema.with_metadata({"PANDAS_ATTRS": _json({})})
    with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table, row_group_size=len(table))


def write_csv(path: Path, frame: "pd.DataFrame") -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.rename(columns=_as_text)
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            risky = {text: _as_text(text) for text in column.unique() if isinstance(text, str)}
            if any(text != quoted for text, quoted in risky.items()):
                safe.isetitem(place, column.astype(object).map(_as_text))
    with atomic(path) as scratch:
        safe.to_csv(scratch, index=False, lineterminator="\n")


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}: upgrade plasmode to open it.")


def _json(content: dict[str, Any], indent: int | None = None) -> str:
    versioned = {"format_version": FORMAT_VERSION} | content
    return json.dumps(versioned, indent=indent, allow_nan=False, default=str) + "\n"


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.startswith(_FORMULA_STARTS):
        return cell
    is_number = cell[1:].strip("0123456789.e+-() ") == ""
    return cell if is_number and cell[0] == "-" else f"'{cell}"
