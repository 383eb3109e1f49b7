"""Which estimator to use: screen on failures and coverage, then compare RMSE."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from plasmode.performance.measures import CELL, succeeded
from plasmode.performance.ranking import Ranking
from plasmode.performance.screen import Cell, screen
from plasmode.performance.wording import describe, preamble
from plasmode.results import Results

_WIDEST_SAFE_GAP = 1.1
"""A tie across a wider gap in RMSE shows too few replicates, not equal estimators."""

Cells = dict[str, dict[str, Cell]]
"""By estimator, then scenario."""


def judge(results: Results) -> dict[str, Any]:
    """The verdict as verdict.json holds it; `text` says it all in plain words.

    There is one comparison for each estimand and each set of scenarios that some estimator ran
    in, widest first, among all the estimators that ran in the whole of that set.
    """
    comparisons = [
        _compare(estimand, scenarios, cells)
        for estimand, cells in _contenders(results).items()
        for scenarios in _scenario_sets(cells)
    ]
    binary = results.provenance["data"]["event"] is not None
    for comparison in comparisons:
        comparison |= describe(comparison, binary)
    partial = results.provenance["partial"]
    paragraphs = preamble(partial, bool(comparisons))
    paragraphs += [" ".join([f"{c['scope']}:", c["headline"], *c["details"]]) for c in comparisons]
    return {"text": "\n\n".join(paragraphs), "partial": partial, "comparisons": comparisons}


def _contenders(results: Results) -> dict[str, Cells]:
    controls = [name for name, e in results.provenance["estimators"].items() if e["control"]]
    estimates = results.estimates[~results.estimates["estimator"].isin(controls)]
    contenders: dict[str, Cells] = defaultdict(lambda: defaultdict(dict))
    for (scenario, estimator, estimand), rows in estimates.groupby(CELL, sort=False, observed=True):
        contenders[estimand][estimator][scenario] = _cell(rows)
    return contenders


def _cell(rows: pd.DataFrame) -> Cell:
    usable = succeeded(rows)
    estimate, lower, upper, truth, seconds = (
        rows[name].to_numpy(float, na_value=np.nan)[usable]
        for name in ("estimate", "lower", "upper", "truth", "seconds")
    )
    has_interval = ~(np.isnan(lower) | np.isnan(upper))
    return Cell(
        attempts=len(rows),
        replicates=rows["replicate"].to_numpy()[usable],
        errors=estimate - truth,
        intervals=int(has_interval.sum()),
        misses=int((has_interval & ((truth < lower) | (upper < truth))).sum()),
        seconds=float(np.median(seconds)) if usable.any() else 0.0,
    )


def _scenario_sets(cells: Cells) -> list[list[str]]:
    distinct = {frozenset(by_scenario): list(by_scenario) for by_scenario in cells.values()}
    return sorted(distinct.values(), key=len, reverse=True)


def _compare(estimand: str, scenarios: list[str], everyone: Cells) -> dict[str, Any]:
    cells = {
        name: {scenario: ran[scenario] for scenario in scenarios}
        for name, ran in everyone.items()
        if ran.keys() >= set(scenarios)
    }
    findings = {
        name: screen(ran, len(cells))
        | {"seconds": sum(cell.seconds for cell in ran.values()) / len(ran)}
        for name, ran in cells.items()
    }

    def having(*statuses: str) -> Cells:
        return {name: cells[name] for name in cells if findings[name]["status"] in statuses}

    comparison: dict[str, Any] = {
        "estimand": estimand,
        "scenarios": scenarios,
        "outcome": "undecided" if having("too_few") else "none_adequate",
        "recommended": None,
        "cheapest": None,
        "best": None,
        "tied": [],
        "replicates_needed": None,
        "estimators": findings,
    }
    passed, unscreened = having("adequate", "unconfirmed"), having("no_interval")
    if not any(cell.intervals for ran in cells.values() for cell in ran.values()):
        passed, unscreened = unscreened, {}
    if not passed:
        return comparison

    ranking = Ranking(passed)
    best, *others = tied = ranking.tied()
    for name in passed:
        findings[name]["relative_rmse"] = ranking.relative_rmse(name)
    for name in others:
        findings[name]["replicates_needed"] = ranking.replicates_to_separate(best, name)
    for name, ran in unscreened.items():
        findings[name]["beats_best"] = Ranking({best: cells[best], name: ran}).beats(name, best)
    by_cost = sorted(tied, key=lambda name: findings[name]["seconds"])
    widest = _WIDEST_SAFE_GAP * ranking.relative_rmse(best)
    choice = next(name for name in by_cost if ranking.relative_rmse(name) <= widest)
    needed = [size for name in others if (size := findings[name]["replicates_needed"])]
    settled = choice == by_cost[0] and findings[choice]["status"] == "adequate"
    return comparison | {
        "outcome": "chosen" if settled else "provisional",
        "recommended": choice,
        "cheapest": by_cost[0],
        "best": best,
        "tied": tied,
        "replicates_needed": max(needed, default=None),
    }
