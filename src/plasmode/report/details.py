"""The report's smaller tables: failures, diagnostics, the data, and observed estimates."""

from typing import Any

from plasmode.performance.measures import succeeded
from plasmode.performance.wording import reason
from plasmode.report.grid import Grid
from plasmode.report.tables import ratio
from plasmode.report.text import decimals, number, shorten
from plasmode.report.view import View

_MOST_REASONS = 5
_LONGEST_REASON = 300
_STATUSES = {
    "adequate": "Adequate",
    "unconfirmed": "Not yet confirmed",
    "inadequate": "Ruled out",
    "too_few": "Not judged",
    "no_interval": "No interval",
}
_OUTCOMES = {"all": "Outcome", "treated": "Outcome, treated", "untreated": "Outcome, untreated"}
_SCORES = {
    "raw_score_min": "Lowest raw",
    "raw_score_max": "Highest raw",
    "bounded_score_min": "Lowest bounded",
    "bounded_score_max": "Highest bounded",
    "share_clipped": "Share clipped",
}


def standings(comparison: dict[str, Any]) -> Grid:
    findings = comparison["estimators"]
    rows = [
        [
            name,
            f"{_STATUSES[finding['status']]}: {reason(finding)}",
            number(finding.get("relative_rmse"), 3),
            number(finding["seconds"]),
        ]
        for name, finding in findings.items()
    ]
    rows.sort(key=lambda row: findings[row[0]].get("relative_rmse", float("inf")))
    header = ["Estimator", "Screen", "RMSE / best", "CPU seconds"]
    return Grid("standings", "", header, rows, 2)


def failures(view: View) -> Grid:
    estimates = view.results.estimates
    # One failed fit has a row for each estimand.
    failed = estimates[~succeeded(estimates)].drop_duplicates(
        ["scenario", "estimator", "replicate", "message"]
    )
    attempts = estimates.groupby(["scenario", "estimator"], observed=True)["replicate"].nunique()
    rows = []
    for cell, group in failed.groupby(["scenario", "estimator"], sort=False, observed=True):
        counts = group["message"].astype(object).fillna("").value_counts()
        reasons = list(counts.iloc[:_MOST_REASONS].items())
        if rest := counts.iloc[_MOST_REASONS:].sum():
            reasons.append(("Other reasons", rest))
        for message, count in reasons:
            why = shorten(message, _LONGEST_REASON) or "No finite estimate"
            rows.append([*cell, why, f"{count} of {attempts[cell]}"])
    return Grid("failures", "", ["Scenario", "Estimator", "Reason", "Replicates"], rows, 3)


def diagnostics(view: View) -> list[Grid]:
    scores: dict[tuple[str, ...], dict[str, str]] = {}
    weights: dict[tuple[str, ...], dict[str, str]] = {}
    dropped: dict[tuple[str, ...], dict[str, str]] = {}
    others: dict[tuple[str, ...], dict[str, str]] = {}
    for row in view.results.diagnostics.itertuples():
        cell = (row.scenario, row.estimator)
        kind, *parts = row.diagnostic.split("/", 2)
        if row.diagnostic in _SCORES:
            shown = f"{row.mean:.1%}" if kind == "share_clipped" else number(row.mean, 4)
            scores.setdefault(cell, dict.fromkeys(_SCORES.values(), ""))[_SCORES[kind]] = shown
        elif kind == "weight" and len(parts) == 2:
            weights.setdefault((*cell, parts[0]), {})[parts[1]] = number(row.mean, 2)
        elif kind == "dropped" and len(parts) == 2:
            if row.mean > 0:
                dropped[(*cell, *parts)] = {"Fits per replicate": number(row.mean)}
        else:
            others[(*cell, row.diagnostic)] = {
                "Mean": number(row.mean),
                "Replicates": str(row.replicates),
            }
    ensembles = {key: learners for key, learners in weights.items() if len(learners) > 1}
    grids = [
        _spread_out("Ensemble weights", ["Model"], ensembles),
        _spread_out("Learners dropped after a failed fit", ["Model", "Learner"], dropped),
        _spread_out("Propensity scores, raw and bounded", [], scores),
        _spread_out("Other diagnostics", ["Diagnostic"], others),
    ]
    return [grid for grid in grids if grid.rows]


def _spread_out(title: str, stubs: list[str], cells: dict[tuple[str, ...], dict[str, str]]) -> Grid:
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    rows = [[*key, *(row.get(column, "") for column in columns)] for key, row in cells.items()]
    header = ["Scenario", "Estimator", *stubs, *columns]
    return Grid("diagnostics", title, header, rows, 2 + len(stubs), ["Means over replicates."])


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
    return Grid("fidelity", "", ["Scenario", "Data", "Treated", *arms.values()], rows, 2, notes)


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


def observed(view: View) -> list[Grid]:
    if view.blind:
        return []
    grids = []
    for estimand, group in view.results.observed.groupby("estimand", sort=False, observed=True):
        digits, is_log = max(decimals(group["estimate"]), decimals(group["se"])), "log_" in estimand
        rows = []
        for row in group.itertuples():
            bounds = (row.lower, row.upper)
            cells = [number(row.estimate, digits), number(row.se, digits), _range(bounds, digits)]
            if is_log:
                cells += [number(ratio(row.estimate), 3), _range(tuple(map(ratio, bounds)), 3)]
            failure = f" (failed: {shorten(str(row.message), _LONGEST_REASON)})"
            rows.append([row.scenario, row.estimator + failure * (row.status != "ok"), *cells])
        header = ["Scenario", "Estimator", "Estimate", "SE", "95% interval"]
        header += ["Ratio", "95% interval"] * is_log
        grids.append(Grid("observed", view.label(estimand), header, rows, 2))
    return grids


def _range(bounds: tuple[float, ...], digits: int) -> str:
    return " to ".join(filter(None, (number(bound, digits) for bound in bounds)))
