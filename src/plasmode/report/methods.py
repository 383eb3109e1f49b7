"""The study's methods under the five headings of Morris, White and Crowther (2019)."""

from collections import defaultdict

from plasmode.performance.ranking import POWER
from plasmode.performance.screen import ALPHA, FAILURES, MISSES
from plasmode.performance.wording import listed
from plasmode.report.tables import ratio
from plasmode.report.text import number
from plasmode.report.view import View

_ALL = 10**6
_ASSIGNMENTS = {
    "fixed": "simulated once and then kept with its row",
    "observed": "kept as observed for each row",
}


def methods(view: View) -> dict[str, str]:
    return {
        "Aims": _aims(view),
        "Data-generating mechanisms": _mechanisms(view),
        "Estimands": _estimands(view),
        "Methods": _estimators(view),
        "Performance measures": _measures(),
    }


def assignment_notices(view: View) -> list[str]:
    """Cautions for scenarios that do not draw treatment afresh."""
    notices, records = [], view.provenance["scenarios"]
    for assignment, meaning in _ASSIGNMENTS.items():
        if names := [s for s in records if records[s]["treatment_assignment"] == assignment]:
            notices.append(
                f"In {listed(names, _ALL)}, treatment is {meaning} (treatment: {assignment}), "
                "not redrawn in each replicate. That can make an estimator look biased when it "
                "is not (Shaw et al. 2025, arXiv 2504.11740)."
            )
    return notices


def truths(view: View, scenario: str) -> str:
    """Withheld in a blind study, where a fitted truth is an estimate of the real effect."""
    if view.blind:
        return ""
    return "; ".join(
        f"{view.label(estimand).lower()} {value:z.4g}"
        + (f" (ratio {number(ratio(value), 3)})" if "log_" in estimand else "")
        for estimand, value in view.provenance["scenarios"][scenario]["truth"].items()
        if estimand in view.estimands
    )


def _aims(view: View) -> str:
    data = view.provenance["data"]
    setting = f"data that resemble {data['source']}" if data["source"] else "known models"
    return (
        f"We compared estimators of the effect of {data['treatment']} on {data['outcome']} by "
        f"simulation from {setting}, to find those with valid intervals and the least error."
    )


def _mechanisms(view: View) -> str:
    data, sentences = view.provenance["data"], []
    if data["source"]:
        sentences.append(
            f"We used {data['rows_used']:,} of the cohort's {data['rows_read']:,} rows, with "
            f"{data['treatment']} = {data['treated']} as treated"
            + (f" and {data['outcome']} = {data['event']} as the event." if data["event"] else ".")
        )
    if data["missing"]:
        sentences.append(
            f"Values were missing in {listed(list(data['missing']))}; "
            f"the policy for them was '{data['missing_policy']}'."
        )
    alike = defaultdict(list)
    for name, record in view.provenance["scenarios"].items():
        counts = sorted(set(record["replicates"].values()))
        if counts:
            span = f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
            alike[span, record["method"]].append(name)
    for (span, method), names in alike.items():
        sentences.append(
            f"For {listed(names, _ALL)}, each estimator was given {span} replicates. {method}"
        )
    sentences += assignment_notices(view)
    sentences.append(f"The random seed was {view.provenance['study'].get('seed')}.")
    return " ".join(sentences + view.notices)


def _estimands(view: View) -> str:
    labels = listed([f"the {view.label(estimand).lower()}" for estimand in view.estimands], _ALL)
    alike = defaultdict(list)
    for scenario in view.provenance["scenarios"]:
        alike[truths(view, scenario)].append(scenario)
    values = [f"In {listed(names, _ALL)}: {text}." for text, names in alike.items() if text]
    opening = f"We targeted {labels or 'no estimand'}. True values came from the generating models."
    return " ".join([opening, *values])


def _estimators(view: View) -> str:
    records = view.provenance["estimators"]
    sentences = []
    for opening, control in (("We compared", False), ("As controls, not ranked, we ran", True)):
        named = [f"{n} ({e['description']})" for n, e in records.items() if e["control"] == control]
        if named:
            sentences.append(f"{opening} {listed(named, _ALL)}.")
    versions = [f"{package} {version}" for package, version in view.provenance["versions"].items()]
    return " ".join([*sentences, f"Software: {listed(versions, _ALL)}."])


def _measures() -> str:
    return (
        "We report bias, empirical and model-based standard errors, mean squared error and the "
        "coverage of 95% intervals, each with its Monte Carlo standard error (Morris, White and "
        "Crowther 2019, Statistics in Medicine 38:2074-2102). Failed fits were counted and never "
        "redrawn; each measure uses the replicates that gave a result. We ruled out an estimator "
        f"if, in any scenario, its coverage was under {1 - MISSES.tolerated:.1%} and significantly "
        f"below {1 - MISSES.expected:.0%}, or its failure rate was over {FAILURES.tolerated:.0%} "
        f"and significantly above {FAILURES.expected:.0%} (exact binomial tests). We compared the "
        "rest in pairs on shared replicates, by root mean squared error relative to the best in "
        "each scenario, and took each one's worst scenario. Both steps had a Bonferroni-corrected "
        f"level of {ALPHA:.0%}, and numbers of further replicates aim at {POWER:.0%} power."
    )
