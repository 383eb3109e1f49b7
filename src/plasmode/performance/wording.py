"""The verdict in plain words."""

from collections.abc import Sequence
from typing import Any

from plasmode.performance.ranking import MOST_REPLICATES
from plasmode.performance.screen import FEWEST_REPLICATES

_ESTIMANDS = {
    "ate": "Average treatment effect",
    "att": "Average effect on the treated",
    "log_rr": "Log risk ratio",
    "log_or": "Log odds ratio",
    "conditional_log_or": "Conditional log odds ratio",
}
_BINARY_ESTIMANDS = {"ate": "Risk difference", "att": "Risk difference in the treated"}
_MOST_NAMED = 8


def estimand_label(estimand: str, binary: bool) -> str:
    labels = _ESTIMANDS | _BINARY_ESTIMANDS if binary else _ESTIMANDS
    return labels.get(estimand, estimand.replace("_", " ").capitalize())


def listed(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def partial_notice(partial: Sequence[str]) -> str:
    return "Partial results: " + " ".join(f"{why.rstrip('.')}." for why in partial)


def preamble(partial: Sequence[str], has_contenders: bool) -> list[str]:
    """What must be said before any comparison."""
    notices = [partial_notice(partial)] if partial else []
    if not has_contenders:
        notices.append("There is no verdict: no estimator ran but the simulation's own controls.")
    return notices


def describe(comparison: dict[str, Any], binary: bool) -> dict[str, Any]:
    """A comparison's `scope`, `headline` and `details`."""
    scenarios = comparison["scenarios"]
    where = (
        f"in {scenarios[0]}" if len(scenarios) == 1 else f"worst case over {listed(scenarios, 12)}"
    )
    details = _choice(comparison) if comparison["recommended"] else []
    return {
        "scope": f"{estimand_label(comparison['estimand'], binary)}, {where}",
        "headline": _headline(comparison),
        "details": details + _left_out(comparison),
    }


def reason(finding: dict[str, Any]) -> str:
    """Why the screen gave an estimator its status."""
    status = finding["status"]
    if status == "adequate":
        return "passes on failures and coverage"
    if status == "no_interval":
        return "it gives no interval, so its coverage is unknown"
    value, scenario = finding["value"], finding["scenario"]
    if finding["measure"] == "replicates":
        return f"it has only {value} usable replicate{'s' * (value != 1)} in {scenario}"
    on_coverage = finding["measure"] == "coverage"
    if status == "inadequate":
        return f"{'covers' if on_coverage else 'fails'} {value:.0%} of the time in {scenario}"
    if on_coverage:
        return f"its coverage in {scenario} could be as low as {value:.1%}"
    return f"its failure rate in {scenario} could be as high as {value:.1%}"


def _headline(comparison: dict[str, Any]) -> str:
    count = len(comparison["estimators"])
    return {
        "chosen": f"Use {comparison['recommended']}.",
        "provisional": f"Provisionally, use {comparison['recommended']}.",
        "none_adequate": f"Of the {count} compared, none is adequate.",
        "undecided": "There are too few replicates to choose.",
    }[comparison["outcome"]]


def _choice(comparison: dict[str, Any]) -> list[str]:
    findings, tied, choice = (comparison[key] for key in ("estimators", "tied", "recommended"))
    beaten = [name for name in findings if "relative_rmse" in findings[name] and name not in tied]
    if len(tied) > 1:
        sentences = _tie(comparison)
    elif beaten:
        sentences = ["It has the lowest RMSE of those that pass the screen."]
    else:
        sentences = ["It is the only one that passes the screen on failures and coverage."]
    if findings[choice]["status"] == "unconfirmed":
        sentences.append(
            f"More replicates are needed to confirm {choice}: {reason(findings[choice])}."
        )
    elif findings[choice]["status"] == "no_interval":
        sentences.append("None of them gives an interval, so coverage was not checked.")
    if beaten:
        excess = [f"{name} (+{findings[name]['relative_rmse'] - 1:.0%})" for name in beaten]
        sentences.append(f"Clearly higher in RMSE: {listed(excess)}.")
    return sentences


def _tie(comparison: dict[str, Any]) -> list[str]:
    findings, best, choice = (comparison[key] for key in ("estimators", "best", "cheapest"))
    others = comparison["tied"][1:]
    excess = findings[choice]["relative_rmse"] / findings[best]["relative_rmse"] - 1
    standing = "has the lowest RMSE" if choice == best else f"is {excess:.1%} behind {best}"
    sentences = [
        f"On RMSE, {listed(comparison['tied'])} cannot be told apart; {choice} is the cheapest "
        f"({_seconds(findings[choice]['seconds'])} CPU seconds) and {standing}."
    ]
    if choice != comparison["recommended"]:
        sentences.append(
            f"That is too far to advise; {comparison['recommended']} is the cheapest that is close."
        )
    if separable := [name for name in others if findings[name]["replicates_needed"]]:
        sentences.append(
            f"If the gaps seen are real, about {comparison['replicates_needed']:,} replicates "
            f"would separate {best} from {listed(separable)}."
        )
    if alike := [name for name in others if name not in separable]:
        sentences.append(
            f"The gap from {best} to {listed(alike)} is under 1%, "
            f"or too slight for {MOST_REPLICATES:,} replicates to show."
        )
    return sentences


def _left_out(comparison: dict[str, Any]) -> list[str]:
    findings = comparison["estimators"]

    def having(status: str) -> list[str]:
        unranked = (name for name in findings if "relative_rmse" not in findings[name])
        return [name for name in unranked if findings[name]["status"] == status]

    sentences = []
    if names := sorted(having("inadequate"), key=lambda name: _fault_rate(findings[name])):
        reasons = [f"{name} ({reason(findings[name])})" for name in names]
        sentences.append(f"Ruled out{', mildest first' * (len(names) > 1)}: {listed(reasons, 5)}.")
    if names := having("too_few"):
        sentences.append(
            f"Not judged, with fewer than {FEWEST_REPLICATES} usable replicates: {listed(names)}."
        )
    if names := having("no_interval"):
        sentences.append(f"Not eligible, for want of an interval: {listed(names)}.")
    if better := [name for name in names if findings[name].get("beats_best")]:
        sentences.append(
            f"If a point estimate is enough, {listed(better)} beat {comparison['best']} on RMSE."
        )
    return sentences


def _fault_rate(finding: dict[str, Any]) -> float:
    return 1 - finding["value"] if finding["measure"] == "coverage" else finding["value"]


def _seconds(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}"
