"""The verdict in plain words."""

from collections.abc import Sequence
from typing import Any

from plasmode.estimands import ESTIMANDS
from plasmode.performance.caveats import WEAK_INSTRUMENT
from plasmode.performance.ranking import MOST_REPLICATES
from plasmode.performance.replicates import FEWEST_REPLICATES
from plasmode.performance.screen import FEWEST_TO_CONFIRM

CRITERIA = {"rmse": "RMSE", "median_absolute_error": "median absolute error"}
_ESTIMANDS = {
    "ate": "Average treatment effect",
    "att": "Average effect on the treated",
    "log_rr": "Marginal log risk ratio",
    "log_or": "Marginal log odds ratio",
    "conditional_log_or": "Conditional log odds ratio",
    "within_cluster_log_or": "Within-cluster log odds ratio",
    "late": "Local average treatment effect",
    "matched_att": "Average effect on the matched treated",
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


def preamble(partial: Sequence[str], comparisons: list[dict[str, Any]]) -> list[str]:
    """What must be said before any comparison."""
    notices = [partial_notice(partial)] if partial else []
    if not comparisons:
        notices.append("There is no verdict: no estimator ran but the simulation's own controls.")
    rivals: dict[str, set[str]] = {}
    for comparison in comparisons:
        rivals.setdefault(comparison["estimand"], set()).update(comparison["estimators"])
    if len({frozenset(names) for names in rivals.values()}) > 1:
        notices.append(
            "The estimators do not all answer the same question. Each competes only with those "
            "that share its estimand, so choose the estimand first."
        )
    return notices


def describe(comparison: dict[str, Any], binary: bool) -> dict[str, Any]:
    """A comparison's `scope`, `headline` and `details`."""
    scenarios = comparison["scenarios"]
    names = listed(scenarios, 12)
    if len(scenarios) > 12:
        names = f"{len(scenarios):,} scenarios ({listed(scenarios, 3)})"
    where = f"in {names}" if len(scenarios) == 1 else f"worst case over {names}"
    details = _choice(comparison) if comparison["recommended"] else []
    return {
        "scope": f"{estimand_label(comparison['estimand'], binary)}, {where}",
        "headline": _headline(comparison),
        "details": details + _left_out(comparison) + _caveats(comparison),
    }


def relative(comparison: dict[str, Any]) -> dict[str, float]:
    """For each ranked estimator, its criterion over the best one's."""
    key = f"relative_{comparison['criterion']}"
    return {name: found[key] for name, found in comparison["estimators"].items() if key in found}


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
        fault = f"{'covers' if on_coverage else 'fails'} {value:.0%} of the time in {scenario}"
        count = len(finding["ruled_out_in"])
        return fault + f"; at fault in {count} scenarios" * (count > 1)
    if on_coverage:
        return f"its coverage in {scenario} could be as low as {value:.1%}"
    return f"its failure rate in {scenario} could be as high as {value:.1%}"


def _headline(comparison: dict[str, Any]) -> str:
    first, *others = comparison["estimators"]
    count = len(comparison["scenarios"])
    faults = [len(found.get("ruled_out_in", ())) for found in comparison["estimators"].values()]
    where = " in every scenario" * any(0 < faulty < count for faulty in faults)
    all_fail = f"Of the {len(others) + 1} compared, none is adequate{where}."
    return {
        "chosen": f"Use {comparison['recommended']}.",
        "provisional": f"Provisionally, use {comparison['recommended']}.",
        "none_adequate": all_fail if others else f"{first} is not adequate{where}.",
        "undecided": "There are too few replicates to choose.",
    }[comparison["outcome"]]


def _choice(comparison: dict[str, Any]) -> list[str]:
    findings, tied, choice = (comparison[key] for key in ("estimators", "tied", "recommended"))
    ratios, criterion = relative(comparison), CRITERIA[comparison["criterion"]]
    beaten = [name for name in ratios if name not in tied]
    if len(tied) > 1:
        sentences = _tie(comparison)
    elif beaten:
        sentences = [f"It has the lowest {criterion} of those that pass the screen."]
    elif len(findings) == 1:
        sentences = ["It passes the screen, and has no rival here."]
    else:
        sentences = ["It is the only one that passes the screen on failures and coverage."]
    if findings[choice]["status"] == "unconfirmed":
        sentences.append(
            f"More replicates are needed to confirm {choice}: {reason(findings[choice])}."
        )
    elif findings[choice]["status"] == "no_interval":
        sentences.append("None of them gives an interval, so coverage was not checked.")
    if beaten:
        excess = [f"{name} (+{ratios[name] - 1:.0%})" for name in beaten]
        basis = ", each against the best in its worst scenario" * (len(comparison["scenarios"]) > 1)
        sentences.append(f"Clearly higher in {criterion}{basis}: {listed(excess)}.")
    if comparison["criterion"] != "rmse" and len(findings) > 1:
        sentences.append(
            "Medians are compared because some of these estimates divide by a noisy number, so "
            "that a few wild draws would decide an RMSE."
        )
    return sentences


def _tie(comparison: dict[str, Any]) -> list[str]:
    findings, best, choice = (comparison[key] for key in ("estimators", "best", "cheapest"))
    others = comparison["tied"][1:]
    ratios, criterion = relative(comparison), CRITERIA[comparison["criterion"]]
    excess = ratios[choice] / ratios[best] - 1
    standing = f"has the lowest {criterion}" if choice == best else f"is {excess:.1%} behind {best}"
    sentences = [
        f"On {criterion}, {listed(comparison['tied'])} cannot be told apart; {choice} is the "
        f"cheapest ({_seconds(findings[choice]['seconds'])} CPU seconds) and {standing}."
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
    findings, ranked = comparison["estimators"], relative(comparison)

    def having(status: str) -> list[str]:
        return [n for n in findings if n not in ranked and findings[n]["status"] == status]

    sentences = []
    if names := sorted(having("inadequate"), key=lambda name: _severity(findings[name])):
        reasons = [f"{name} ({reason(findings[name])})" for name in names]
        sentences.append(f"Ruled out{', mildest first' * (len(names) > 1)}: {listed(reasons, 5)}.")
    if names := [n for n in having("too_few") if findings[n]["value"] < FEWEST_REPLICATES]:
        sentences.append(
            f"Not judged, with fewer than {FEWEST_REPLICATES} usable replicates: {listed(names)}."
        )
    if names := [name for name in having("too_few") if name not in names]:
        sentences.append(
            f"Not judged, with under {FEWEST_TO_CONFIRM} replicates and under half of a rival's: "
            f"{listed(names)}."
        )
    if names := having("no_interval"):
        sentences.append(f"Not eligible, for want of an interval: {listed(names)}.")
    if better := [name for name in names if findings[name].get("beats_best")]:
        sentences.append(
            f"If a point estimate is enough, {listed(better)} beat {comparison['best']} on "
            f"{CRITERIA[comparison['criterion']]}."
        )
    return sentences


def _caveats(comparison: dict[str, Any]) -> list[str]:
    findings, ranked, sentences = comparison["estimators"], relative(comparison), []

    def cases(key: str, text: str) -> str:
        """Estimators with the same worst case are named together."""
        alike: dict[str, list[str]] = {}
        for name, finding in findings.items():
            if key in finding:
                alike.setdefault(text.format(**finding[key]), []).append(name)
        return listed([f"{listed(names)} ({case})" for case, names in alike.items()], 5)

    instrumented = [name for name in findings if "uses_instrument" in findings[name]]
    if instrumented and comparison["recommended"] not in (None, *instrumented):
        sentences.append(
            f"{comparison['recommended']} does not use the instrument, so the choice holds only if "
            "hidden confounding is no stronger than was simulated."
        )
    if weak := cases("weak_instrument", "mean first-stage F {value:.1f} in {scenario}"):
        sentences.append(f"The instrument is weak, with F under {WEAK_INSTRUMENT}, for {weak}.")
    if doubted := cases("flagged", "{value:.1%} in {scenario}"):
        sentences.append(
            f"Estimates flagged as doubtful are counted, and the report gives the reasons. "
            f"At worst: {doubted}."
        )
    wild = [
        f"{n} in {listed(findings[n]['wild_in'], 3)}" for n in ranked if "wild_in" in findings[n]
    ]
    if wild and comparison["criterion"] == "rmse":
        sentences.append(f"A few wild estimates make up most of the RMSE of {listed(wild, 5)}.")
    if ESTIMANDS[comparison["estimand"]].per_replicate:
        sentences.append(
            "Each estimate is scored against the effect in the rows that it kept, "
            "and those differ between estimators."
        )
    return sentences


def _severity(finding: dict[str, Any]) -> tuple[int, float]:
    rate = 1 - finding["value"] if finding["measure"] == "coverage" else finding["value"]
    return len(finding["ruled_out_in"]), rate


def _seconds(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}"
