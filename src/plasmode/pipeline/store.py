"""Finished cells, kept under their series' key whatever job made them.

A series is one estimator on one scenario's draws. Each job adds one segment file to it: a line of
JSON that lists the replicates and a checksum, then a line of JSON with their results.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4
from zlib import crc32

from plasmode.files import FORMAT_VERSION, check_version, write_text
from plasmode.pipeline.table import cell_rows

if TYPE_CHECKING:
    from plasmode.estimators.run import Cell


class Gathered(NamedTuple):
    rows: list[list[Any]]
    diagnostics: dict[str, list[float]]
    missing: set[int]


class Series:
    def __init__(self, folder: Path, key: str) -> None:
        self.folder = folder / "work" / "cells" / key

    def finished(self, within: range) -> set[int]:
        return {replicate for listed, _ in self._segments(within) for replicate in listed}

    def gather(self, within: range) -> Gathered:
        """Two segments may hold the same replicate, with the same result; it counts once."""
        found = Gathered([], defaultdict(list), set(within))
        for listed, body in self._segments(within):
            content, new = json.loads(body), found.missing.intersection(listed)
            found.missing.difference_update(new)
            found.rows.extend(row for row in content["rows"] if row[0] in new)
            for name, values in content["diagnostics"].items():
                pairs = zip(listed, values, strict=True)
                found.diagnostics[name] += [v for r, v in pairs if r in new and v is not None]
        return found

    def _segments(self, within: range) -> Iterator[tuple[list[int], bytes]]:
        """A damaged segment is passed over, so its cells are computed again."""
        for path in sorted(self.folder.glob("*.jsonl")):
            first, _, last = path.name.partition(".")[0].partition("-")
            if not (first.isdigit() and last.isdigit()):
                continue
            if int(first) >= within.stop or int(last) < within.start:
                continue
            head, _, body = path.read_bytes().partition(b"\n")
            try:
                header = json.loads(head)
            except ValueError:
                continue
            check_version(header["format_version"], self.folder)
            if header["crc32"] == crc32(body):
                yield header["replicates"], body


class Segment:
    """One job's cells of a series, which it saves again as they grow."""

    def __init__(self, series: Series, replicates: range) -> None:
        name = f"{replicates.start}-{replicates.stop - 1}.{uuid4().hex[:8]}.jsonl"
        self._path = series.folder / name
        self._cells: dict[int, Cell] = {}
        self._saved = 0

    def add(self, replicate: int, cell: "Cell") -> None:
        self._cells[replicate] = cell

    def save(self) -> None:
        cells = self._cells
        if len(cells) == self._saved:
            return
        rows = [row for replicate, cell in cells.items() for row in cell_rows(replicate, cell)]
        names = sorted({name for cell in cells.values() for name in cell.diagnostics})
        diagnostics = {n: [cell.diagnostics.get(n) for cell in cells.values()] for n in names}
        body = json.dumps({"rows": rows, "diagnostics": diagnostics}, separators=(",", ":")) + "\n"
        header = {
            "format_version": FORMAT_VERSION,
            "replicates": list(cells),
            "crc32": crc32(body.encode()),
        }
        write_text(self._path, f"{json.dumps(header)}\n{body}")
        self._saved = len(cells)
