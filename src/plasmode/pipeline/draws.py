"""Draws on disk: a Parquet file for each block of replicates, with a row group for each."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from plasmode.files import read_json, write_parquet
from plasmode.generators.registry import build_generator
from plasmode.pipeline.keys import require_unchanged
from plasmode.pipeline.schedule import block_start, draws_file, make_importable

RECIPE, POPULATION = "generator.json", "population.parquet"


def block_size(rows: int) -> int:
    """It does not depend on the replicates asked for, so growing a study rewrites no draw."""
    return max(1, min(100, 2_000_000 // rows))


def write_block(recipe_file: Path, output: Path) -> None:
    recipe, folder = read_json(recipe_file), recipe_file.parent
    first = int(output.stem.removeprefix("from-"))
    make_importable(recipe["study_folder"])
    generator = build_generator(recipe["simulate"])
    require_unchanged(recipe["code"])
    table = read_frame(folder / POPULATION)
    draws = {
        replicate: generator.draw(table, recipe["seed"], replicate)
        for replicate in range(first, first + recipe["block"])
    }
    block = pd.concat(draws, names=["replicate"]).reset_index("replicate")
    write_parquet(output, block, row_group_size=len(draws[first]))


def read_draw(folder: Path, block: int, replicate: int) -> pd.DataFrame:
    first = block_start(replicate, block)
    with pq.ParquetFile(draws_file(str(folder), first)) as file:
        group = file.read_row_group(replicate - first, use_threads=False)
    return pd.DataFrame({name: group[name].to_numpy() for name in group.column_names}, copy=False)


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
