"""Which estimator to use: screen on failures and coverage, then compare error."""

from collections import defaultdict
from typing import Any

import numpy as np

from plasmode.performance.caveats import QUOTIENTS, Caveats
from plasmode.performance.ranking import Ranking
from plasmode.performance.replicates import Replicates, by_cell
from plasmode.performance.screen import Cell, fewest_attempts, screen
from plasmode.performance.wording import describe, preamble
from plasmode.results import Results

_WIDEST_SAFE_GAP = 1.1
"""A tie across a wider gap in error shows too few replicates, not equal estimators."""

Cells = dict[str, dict[str, Cell]]
"""By estimator, then scenario."""


def judge(results: Results) -> dict[str, Any]:
    """The verdict as verdict.json holds it; `text` says it all in plain words.

    There is one comparison for each estimand and each set of scenarios that some estimator ran
    in, widest first, among all the estimators that ran in the whole of that set.
    """
    records = by_cell(results.estimates)
    caveats = Caveats(records, results.diagnostics)
    controls = {name for name, e in results.provenance["estimators"].items() if e["control"]}
    contenders: dict[str, Cells] = defaultdict(lambda: defaultdict(dict))
    for (scenario, estimator, estimand), replicates in records.items():
        if estimator not in controls:
            contenders[estimand][estimator][scenario] = _cell(replicates)
    comparisons = [
        _compare(estimand, scenarios, cells, caveats)
        for estimand, cells in contenders.items()
        for scenarios in _scenario_sets(cells)
    ]
    binary = results.provenance["data"]["event"] is not None
    for comparison in comparisons:
        comparison |= describe(comparison, binary)
    partial = results.provenance["partial"]
    paragraphs = preamble(partial, comparisons)
    paragraphs += [" ".join([f"{c['scope']}:", c["headline"], *c["details"]]) for c in comparisons]
    return {"text": "\n\n".join(paragraphs), "partial": partial, "comparisons": comparisons}


def _cell(replicates: Replicates) -> Cell:
    covered = replicates.covers(replicates.truth)
    return Cell(
        attempts=replicates.attempts,
        replicates=replicates.number,
        errors=replicates.error,
        intervals=len(covered),
        misses=int((~covered).sum()),
        seconds=float(np.median(replicates.seconds)) if len(replicates.seconds) else 0.0,
    )


def _scenario_sets(cells: Cells) -> list[list[str]]:
    distinct = {frozenset(by_scenario): list(by_scenario) for by_scenario in cells.values()}
    return sorted(distinct.values(), key=len, reverse=True)


def _compare(
    estimand: str, scenarios: list[str], everyone: Cells, caveats: Caveats
) -> dict[str, Any]:
    cells = {
        name: {scenario: ran[scenario] for scenario in scenarios}
        for name, ran in everyone.items()
        if ran.keys() >= set(scenarios)
    }
    longest_run = max(map(fewest_attempts, cells.values()))
    findings = {
        name: screen(ran, len(cells), longest_run)
        | {"seconds": sum(cell.seconds for cell in ran.values()) / len(ran)}
        | caveats.of(name, scenarios, estimand)
        for name, ran in cells.items()
    }

    def having(*statuses: str) -> Cells:
        return {name: cells[name] for name in cells if findings[name]["status"] in statuses}

    passed, unscreened = having("adequate", "unconfirmed"), having("no_interval")
    if not any(cell.intervals for ran in cells.values() for cell in ran.values()):
        passed, unscreened = unscreened, {}
    ranked = [(scenario, name, estimand) for name in passed | unscreened for scenario in scenarios]
    by_median = estimand in QUOTIENTS or any(map(caveats.has_no_mean, ranked))
    criterion = "median_absolute_error" if by_median else "rmse"
    comparison: dict[str, Any] = {
        "estimand": estimand,
        "scenarios": scenarios,
        "criterion": criterion,
        "outcome": "undecided" if having("too_few") else "none_adequate",
        "recommended": None,
        "cheapest": None,
        "best": None,
        "tied": [],
        "replicates_needed": None,
        "estimators": findings,
    }
    if not passed:
        return comparison

    ranking = Ranking(passed, criterion)
    best, *others = tied = ranking.tied()
    for name in passed:
        findings[name][f"relative_{criterion}"] = ranking.relative(name)
    for name in others:
        findings[name]["replicates_needed"] = ranking.replicates_to_separate(best, name)
    for name, ran in unscreened.items():
        pair = Ranking({best: cells[best], name: ran}, criterion)
        findings[name]["beats_best"] = pair.beats(name, best)
    by_cost = sorted(tied, key=lambda name: findings[name]["seconds"])
    widest = _WIDEST_SAFE_GAP * ranking.relative(best)
    choice = next(name for name in by_cost if ranking.relative(name) <= widest)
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
