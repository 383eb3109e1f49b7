"""A scenario's draws: stored as Parquet in blocks of replicates, or if large, made when needed."""

from collections.abc import Iterable
from functools import cached_property
from math import ceil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from plasmode.files import read_json, write_row_groups
from plasmode.generators.generator import Generator
from plasmode.generators.registry import build_generator
from plasmode.limits import MAX_STORED_DRAW_BYTES
from plasmode.pipeline.keys import require_unchanged
from plasmode.pipeline.schedule import block_start, draws_file, make_importable

RECIPE, POPULATION = "generator.json", "population.parquet"
_WIDEST_STORED = 100  # past this, Parquet takes longer to read than a draw does to make


def block_size(rows: int) -> int:
    """It does not depend on the replicates asked for, so growing a study rewrites no draw."""
    return max(1, min(100, 2_000_000 // rows))


def worth_storing(draw: pd.DataFrame, block: int, replicates: int, scenarios: int) -> bool:
    """Each scenario has an equal share of the disk allowed. The numbers are the same either way."""
    size = draw.memory_usage(index=False).sum() * block * ceil(replicates / block)
    return draw.shape[1] <= _WIDEST_STORED and size * scenarios <= MAX_STORED_DRAW_BYTES


class Draws:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.recipe = read_json(folder / RECIPE)
        self.table = read_frame(folder / POPULATION)
        self._open: dict[int, pq.ParquetFile] = {}

    def make(self, replicate: int) -> pd.DataFrame:
        return self._generator.draw(self.table, self.recipe["seed"], replicate)

    def read(self, replicate: int) -> pd.DataFrame:
        first = block_start(replicate, self.recipe["block"])
        if first not in self._open:
            self._open = {first: pq.ParquetFile(draws_file(str(self._folder), first))}
        group = self._open[first].read_row_group(replicate - first, use_threads=False)
        columns = {name: group[name].to_numpy() for name in group.column_names}
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def _generator(self) -> Generator:
        make_importable(self.recipe["study_folder"])
        generator = build_generator(self.recipe["simulate"])
        require_unchanged(self.recipe["code"])
        return generator


def write_block(recipe_file: Path, output: Path) -> None:
    draws, first = Draws(recipe_file.parent), int(output.stem.removeprefix("from-"))
    numbers = range(first, first + draws.recipe["block"])
    frames = (pd.concat({r: draws.make(r)}, names=["replicate"]).reset_index(0) for r in numbers)
    write_row_groups(output, frames)


def read_frame(path: Path) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False).to_pandas(use_threads=False)


def is_whole(path: Path) -> bool:
    try:
        pq.read_metadata(path)
    except (OSError, pa.ArrowInvalid):
        return False
    return True


def discard_damaged(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists() and not is_whole(path):
            path.unlink()
