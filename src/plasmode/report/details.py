"""The report's smaller tables: standings, failures and the data."""

from typing import Any

import numpy as np

from plasmode.performance.replicates import flagged, succeeded
from plasmode.performance.wording import reason, relative
from plasmode.report.grid import Grid
from plasmode.report.text import LONGEST_REASON, decimals, number, shorten
from plasmode.report.view import View
from plasmode.study.layout import MEASURES

_MOST_REASONS = 5
_STATUSES = {
    "adequate": "Adequate",
    "unconfirmed": "Not yet confirmed",
    "inadequate": "Ruled out",
    "too_few": "Not judged",
    "no_interval": "No interval",
}
_OUTCOMES = {"all": "Outcome", "treated": "Outcome, treated", "untreated": "Outcome, untreated"}


def standings(comparison: dict[str, Any]) -> Grid:
    findings, ratios = comparison["estimators"], relative(comparison)
    rows = [
        [
            name,
            f"{_STATUSES[finding['status']]}: {reason(finding)}",
            number(ratios.get(name), 3),
            number(finding["seconds"]),
        ]
        for name, finding in findings.items()
    ]
    rows.sort(key=lambda row: ratios.get(row[0], float("inf")))
    header = ["Estimator", "Screen", f"{MEASURES[comparison['criterion']]} / best", "CPU seconds"]
    return Grid("standings", "", header, rows, 2)


def failures(view: View) -> Grid:
    return _reasons(view, "Failed fits", ~succeeded(view.results.estimates))


def flags(view: View) -> Grid:
    return _reasons(view, "Flagged estimates", flagged(view.results.estimates))


def _reasons(view: View, title: str, chosen: np.ndarray) -> Grid:
    # One fit has a row for each estimand.
    fits = view.results.estimates[chosen].drop_duplicates(
        ["scenario", "estimator", "replicate", "message"]
    )
    attempts = {cell[:2]: replicates.attempts for cell, replicates in view.cells.items()}
    rows = []
    for run, group in fits.groupby(["scenario", "estimator"], sort=False, observed=True):
        counts = group["message"].astype(object).fillna("").value_counts()
        reasons = list(counts.iloc[:_MOST_REASONS].items())
        if rest := counts.iloc[_MOST_REASONS:].sum():
            reasons.append(("Other reasons", rest))
        for message, count in reasons:
            why = shorten(message, LONGEST_REASON) or "No finite estimate"
            rows.append([*run, why, f"{count} of {attempts[run]}"])
    return Grid("reasons", title, ["Scenario", "Estimator", "Reason", "Replicates"], rows, 3)


def fidelity(view: View) -> Grid:
    # Even the overall means, real beside simulated, would give the real effect away.
    arms = {} if view.blind else _OUTCOMES
    rows = []
    for scenario, record in view.provenance["scenarios"].items():
        for source in ("real", "simulated"):
            if data := record["fidelity"].get(source):
                outcomes = [_mean_and_sd(data["outcome"][arm]) for arm in arms]
                rows.append([scenario, source.capitalize(), f"{data['prevalence']:.1%}", *outcomes])
    notes = (
        ["A continuous outcome shows its mean (SD), and a binary one its event rate."]
        if arms
        else []
    )
    return Grid(
        "fidelity",
        "Treatment and outcome",
        ["Scenario", "Data", "Treated", *arms.values()],
        rows,
        2,
        notes,
    )


def _mean_and_sd(outcome: dict[str, Any] | None) -> str:
    if outcome is None:
        return "too few rows"
    if "sd" not in outcome:
        return f"{outcome['mean']:.1%}"
    digits = decimals([outcome["sd"]])
    return f"{number(outcome['mean'], digits)} ({number(outcome['sd'], digits)})"


def missing(view: View) -> Grid:
    data = view.provenance["data"]
    rows = [
        [column, f"{count:,}", f"{count / data['rows_read']:.1%}"]
        for column, count in data["missing"].items()
    ]
    return Grid("missing", "Missing values, as read", ["Column", "Missing", "Share"], rows)
