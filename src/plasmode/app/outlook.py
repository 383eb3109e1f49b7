"""A plan and its pilot, in the words, pictures and table that the page shows before a run."""

from base64 import b64encode
from dataclasses import dataclass
from typing import Any

from plasmode.commands.check import overlap_words, pilot_failures
from plasmode.estimands import ESTIMANDS
from plasmode.performance.wording import estimand_label
from plasmode.pipeline.pilot import Forecast
from plasmode.pipeline.plan import Plan
from plasmode.report.figures import overlap
from plasmode.report.grid import Grid
from plasmode.report.text import number, ratio


@dataclass(frozen=True)
class Pilot:
    cpu_seconds: float
    grid: Grid
    failures: list[str]


def describe_plan(plan: Plan) -> list[dict[str, Any]]:
    provenance = plan.provenance
    estimand = next(iter(provenance["estimators"].values()))["estimands"][0]
    label = estimand_label(estimand, provenance["data"]["event"] is not None)
    scenarios = []
    for name, record in provenance["scenarios"].items():
        truth, picture = record["truth"][estimand], overlap(record["fidelity"])
        as_ratio = f" (a ratio of {number(ratio(truth))})" if ESTIMANDS[estimand].ratio else ""
        scenarios.append(
            {
                "name": name,
                "rows": record["rows"],
                "estimand": label,
                "truth": number(truth) + as_ratio,
                "overlap": overlap_words(record),
                "notes": record["notes"],
                "png": b64encode(picture.png).decode(),
            }
        )
    return scenarios


def describe_pilot(forecast: Forecast) -> Pilot:
    header = ["Scenario", "Estimator", "Seconds a replicate", "Error in bias", "Error in coverage"]
    rows = [
        [
            row.scenario,
            row.estimator,
            number(row.seconds, 3),
            number(row.bias_mcse),
            f"{row.coverage_mcse:.1%}",
        ]
        for row in forecast.table.itertuples()
    ]
    note = "Errors are the Monte Carlo SEs to expect. Four times the replicates would halve them."
    failures = [f"{what}: {why}" for what, why in pilot_failures(forecast).items()]
    return Pilot(forecast.cpu_seconds, Grid("forecast", "", header, rows, 2, [note]), failures)
