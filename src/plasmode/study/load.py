"""Reading a study file, with the command line's overrides."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from plasmode.errors import InputError, located, suggestion
from plasmode.limits import MAX_STUDY_VALUES
from plasmode.study.grid import expand_grids
from plasmode.study.model import Study

Counts = dict[str, dict[str, int]]


@dataclass(frozen=True)
class LoadedStudy:
    study: Study
    """With its grids expanded."""
    folder: Path
    """What the study's own paths are relative to."""
    replicates: Counts
    """By scenario and estimator, for the cells to be run; 0 for the observed data alone."""
    partial: list[str]

    @property
    def cells(self) -> int:
        return sum(count for row in self.replicates.values() for count in row.values())


def load_study(path: Path, overrides: Mapping[str, Any] | None = None) -> LoadedStudy:
    overrides = dict(overrides or {})
    written = read_study(path)
    with located(str(path)):
        study = Study.parse(_merged(written, overrides))
        study = study.model_copy(update={"scenarios": expand_grids(study.scenarios)})
        study.report.check(list(study.scenarios), list(study.estimators))
        asked = _counts(study, Study.parse(written).replicates if overrides else study.replicates)
        counts, partial = asked, []
        if "replicates" in overrides:
            counts = {
                name: {label: count and study.replicates for label, count in row.items()}
                for name, row in asked.items()
            }
            if any(count > study.replicates for row in asked.values() for count in row.values()):
                partial.append(f"The run was limited to {study.replicates} replicates.")
        if study.only and (selected := _select(counts, study.only)) != counts:
            counts = selected
            partial.append(f"The run was limited to {', '.join(study.only)}.")
    return LoadedStudy(study, path.absolute().parent, counts, partial)


class _Loader(yaml.SafeLoader):
    """Keys are text (a scenario may be called `null`), and a repeated one is an error."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key '{key.value}' is repeated", problem_mark=key.start_mark
                    )
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


def read_study(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            written = yaml.load(file, _Loader)
    except OSError as error:
        raise InputError(f"cannot read the study file {path}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(written, dict):
        raise InputError(f"{path} is not a study file: it needs keys such as 'name' and 'data'")
    # Anchors let a few lines stand for billions of values, or for themselves.
    pending: list[Any] = [written]
    for _ in range(MAX_STUDY_VALUES):
        if not pending:
            return written
        value = pending.pop()
        if isinstance(value, dict | list):
            pending.extend(value.values() if isinstance(value, dict) else value)
    raise InputError(f"{path} holds more than {MAX_STUDY_VALUES:,} values")


def _merged(written: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(written)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(written.get(key), dict)
        merged[key] = _merged(written[key], value) if nested else value
    return merged


def _matches(name: str, glob: str) -> bool:
    return name == glob or fnmatchcase(name, glob)


def _counts(study: Study, replicates: int) -> Counts:
    counts: Counts = {name: {} for name in study.scenarios}
    for label, estimator in study.estimators.items():
        for glob in estimator.scenarios:
            names = [name for name in study.scenarios if _matches(name, glob)]
            if not names:
                hint = suggestion(glob, study.scenarios)
                raise InputError(f"estimator '{label}': no scenario matches '{glob}'. {hint}")
            for name in names:
                limits = (replicates, estimator.replicates, study.scenarios[name].replicates)
                counts[name][label] = 0 if estimator.observed_only else min(filter(None, limits))
    for name, row in counts.items():
        if not row:
            raise InputError(f"no estimator runs in scenario '{name}'")
    return counts


def _select(counts: Counts, globs: list[str]) -> Counts:
    cells = [f"{name}/{label}" for name, row in counts.items() for label in row]
    chosen = set()
    for glob in globs:
        matched = [cell for cell in cells if _matches(cell, glob)]
        if not matched:
            hint = suggestion(glob, cells)
            raise InputError(f"only: no scenario/estimator matches '{glob}'. {hint}")
        chosen.update(matched)
    rows = {
        name: {label: count for label, count in row.items() if f"{name}/{label}" in chosen}
        for name, row in counts.items()
    }
    return {name: row for name, row in rows.items() if row}


def parse_overrides(pairs: list[str]) -> dict[str, Any]:
    """`key=value` pairs, as Snakemake's --config takes them."""
    overrides = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"write an override as key=value, not '{pair}'")
        try:
            overrides[key] = yaml.load(value, _Loader)
        except (yaml.YAMLError, ValueError):
            overrides[key] = value  # such as a glob that starts with *
    return overrides
