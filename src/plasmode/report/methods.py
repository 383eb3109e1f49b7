"""The study's methods under the five headings of Morris, White and Crowther (2019)."""

from collections import defaultdict
from typing import Any

from plasmode.estimands import CONTRASTS, ESTIMANDS
from plasmode.performance.caveats import SURE_INSTRUMENT
from plasmode.performance.ranking import POWER
from plasmode.performance.screen import ALPHA, FAILURES, MISSES
from plasmode.performance.wording import listed
from plasmode.report.text import number, ratio
from plasmode.report.view import View

MOST_SCENARIOS = 12
"""Past this many, prose gives examples and the report's list of scenarios is folded."""
_ALL = 10**6
_ASSIGNMENTS = {
    "fixed": "simulated once and then kept with its row",
    "observed": "kept as observed for each row",
}


def methods(view: View, comparisons: list[dict[str, Any]]) -> dict[str, str]:
    return {
        "Aims": _aims(view),
        "Data-generating mechanisms": _mechanisms(view),
        "Estimands": _estimands(view),
        "Methods": _estimators(view),
        "Performance measures": _measures(view, comparisons),
    }


def assignment_notices(view: View) -> list[str]:
    """Cautions for scenarios that do not draw treatment afresh."""
    notices, records = [], view.provenance["scenarios"]
    for assignment, meaning in _ASSIGNMENTS.items():
        if names := [s for s in records if records[s]["treatment_assignment"] == assignment]:
            notices.append(
                f"In {listed(names, MOST_SCENARIOS)}, treatment is {meaning} "
                f"(treatment: {assignment}), not redrawn in each replicate. That can make an "
                "estimator look biased when it is not (Shaw et al. 2025, arXiv 2504.11740)."
            )
    return notices


def truths(view: View, scenario: str) -> str:
    """Withheld in a blind study, where a fitted truth is an estimate of the real effect."""
    if view.blind:
        return ""
    used = {*view.estimands, *(table.truth for table in view.report.tables.values())}
    return "; ".join(
        f"{view.label(estimand).lower()} {value:z.4g}"
        + (f" (ratio {number(ratio(value), 3)})" if ESTIMANDS[estimand].ratio else "")
        for estimand, value in view.provenance["scenarios"][scenario]["truth"].items()
        if estimand in used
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
    sentences += _roles(view)
    if data["missing"]:
        sentences.append(
            f"Values were missing in {listed(list(data['missing']))}; "
            f"the policy for them was '{data['missing_policy']}'."
        )
    alike = defaultdict(list)
    for name, record in view.provenance["scenarios"].items():
        counts = sorted(set(record["replicates"].values()) - {0})
        if counts:
            span = f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
            alike[span, record["method"]].append(name)
    sentences += _or_examples(
        [
            f"For {listed(names, MOST_SCENARIOS)}, each estimator was given {span} replicates. "
            f"{method}"
            for (span, method), names in alike.items()
        ]
    )
    sentences += assignment_notices(view)
    sentences.append(f"The random seed was {view.provenance['study'].get('seed')}.")
    return " ".join(sentences + view.notices)


def _roles(view: View) -> list[str]:
    data, sentences = view.provenance["data"], []
    if data["instrument"]:
        sentences.append(f"The instrument was the variable {data['instrument']}.")
    if data["cluster"]:
        sentences.append(f"Rows were clustered by {data['cluster']}.")
    if count := data["surrogates"]:
        markers = "1 surrogate marker was" if count == 1 else f"{count:,} surrogate markers were"
        where = "" if data["source"] or len(view.scenarios) == 1 else f"In {view.scenarios[0]}, "
        sentences.append(f"{where}{markers} measured after treatment.")
    return sentences


def _or_examples(sentences: list[str]) -> list[str]:
    if len(sentences) <= MOST_SCENARIOS:
        return sentences
    return [*sentences[:2], "The other scenarios are given one by one under Scenarios."]


def _estimands(view: View) -> str:
    labels = listed([_with_meaning(view, estimand) for estimand in view.estimands], _ALL)
    alike = defaultdict(list)
    for scenario in view.provenance["scenarios"]:
        alike[truths(view, scenario)].append(scenario)
    values = [
        f"In {listed(names, MOST_SCENARIOS)}: {text}." for text, names in alike.items() if text
    ]
    opening = f"We targeted {labels or 'no estimand'}. True values came from the generating models."
    moving = [
        f"The {view.label(estimand).lower()} has its own true value in each replicate."
        for estimand in view.estimands
        if ESTIMANDS[estimand].per_replicate
    ]
    return " ".join([opening, *_or_examples(values), *moving])


def _with_meaning(view: View, estimand: str) -> str:
    self_evident = estimand in CONTRASTS or ESTIMANDS[estimand].per_replicate
    meaning = "" if self_evident else f" ({ESTIMANDS[estimand].meaning})"
    return f"the {view.label(estimand).lower()}{meaning}"


def _estimators(view: View) -> str:
    records = view.provenance["estimators"]
    unsimulated = {
        name
        for name, settings in view.provenance["study"].get("estimators", {}).items()
        if settings.get("observed_only")
    }
    controls = {name for name, record in records.items() if record["control"]} - unsimulated
    sentences = []
    for opening, names in (
        ("We compared", records.keys() - controls - unsimulated),
        ("As controls, not ranked, we ran", controls),
        ("On the real data only, so with no check by simulation, we ran", unsimulated),
    ):
        if named := [f"{n} ({e['description']})" for n, e in records.items() if n in names]:
            sentences.append(f"{opening} {listed(named, _ALL)}.")
    versions = [f"{package} {version}" for package, version in view.provenance["versions"].items()]
    return " ".join([*sentences, f"Software: {listed(versions, _ALL)}."])


def _measures(view: View, comparisons: list[dict[str, Any]]) -> str:
    medians = (
        " For a ratio of two effects, or with a mean first-stage F under "
        f"{SURE_INSTRUMENT}, we compared median absolute errors instead, by a paired bootstrap."
    ) * any(comparison["criterion"] != "rmse" for comparison in comparisons)
    flags = " Estimates flagged as doubtful were kept, except where a table says otherwise." * any(
        replicates.flagged.any() for replicates in view.cells.values()
    )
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
        f"{medians}{flags}"
    )
