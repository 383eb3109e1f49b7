"""`plasmode check`: what a study would do, before anything is spent on it."""

import textwrap
from math import exp
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from plasmode.estimands import ESTIMANDS
from plasmode.pipeline import pilot as piloting
from plasmode.pipeline.plan import plan_study
from plasmode.results import DataRecord, ScenarioRecord
from plasmode.study.load import load_study, parse_overrides


def check(study: Path, config: list[str], pilot: bool) -> None:
    with TemporaryDirectory(prefix="plasmode-") as scratch:
        plan = plan_study(load_study(study, parse_overrides(config)), Path(scratch))
        provenance = plan.provenance
        print(f"{study} is valid.")
        if provenance["data"]["source"]:
            _print_data(provenance["data"])
        for name, scenario in provenance["scenarios"].items():
            _print_scenario(name, scenario, provenance["study"]["blind"])
        print("\nEstimators")
        for label, estimator in provenance["estimators"].items():
            _line(label, estimator["description"])
        if pilot:
            print("\nRunning a short pilot...", flush=True)
            with threadpool_limits(1):
                _print_forecast(piloting.pilot(plan))


def overlap_words(scenario: ScenarioRecord) -> str:
    overlap = scenario["overlap"]
    return (
        f"{overlap['mean']:.1%} treated; 98% of true propensities lie between {overlap['p01']:.3g} "
        f"and {overlap['p99']:.3g}, and {overlap['share_extreme']:.1%} outside [0.025, 0.975]"
    )


def pilot_failures(forecast: piloting.Forecast) -> dict[str, str]:
    failed = forecast.table.query("failed > 0").itertuples()
    return {f"{row.scenario}/{row.estimator} failed in the pilot": row.message for row in failed}


def _line(label: str, text: str) -> None:
    wrapped = textwrap.wrap(
        f"{label}: {text}", 96, subsequent_indent="    ", break_on_hyphens=False
    )
    print(textwrap.indent("\n".join(wrapped), "  "))


def _print_data(data: DataRecord) -> None:
    print(f"\nData: {data['source']}")
    _line("rows used", f"{data['rows_used']:,} of {data['rows_read']:,}")
    _line("treatment", f"{data['treatment']}, treated where it is {data['treated']}")
    kind = "continuous" if data["event"] is None else f"an event where it is {data['event']}"
    _line("outcome", f"{data['outcome']}, {kind}")
    roles = {"instrument": data["instrument"], "cluster": data["cluster"]}
    for role, name in (roles | {"surrogates": data["surrogates"]}).items():
        if name:
            _line(role, str(name))
    if data["missing"]:
        counts = ", ".join(f"{name} {count:,}" for name, count in data["missing"].items())
        _line(f"missing values ({data['missing_policy']})", counts)


def _print_scenario(name: str, scenario: ScenarioRecord, blind: bool) -> None:
    print(f"\nScenario {name}")
    _line("draws", scenario["method"])
    for model, formula in scenario["simulate"].items():
        _line(f"simulate.{model}", formula)
    for model, formula in scenario["estimate"].items():
        _line(
            f"estimate.{model}", "the same" if formula == scenario["simulate"][model] else formula
        )
    _line("overlap", overlap_words(scenario))
    effects = (
        f"{estimand} {value:.6g}"
        + (f" (ratio {exp(value):.4g})" if ESTIMANDS[estimand].ratio else "")
        for estimand, value in scenario["truth"].items()
    )
    _line("true effects", "withheld, since the study is blind" if blind else ", ".join(effects))
    for note in scenario["notes"]:
        _line("note", note)


def _print_forecast(forecast: piloting.Forecast) -> None:
    table = forecast.table
    headings = {"seconds": "CPU s each", "bias_mcse": "MCSE bias", "coverage_mcse": "MCSE coverage"}
    shown = table.drop(columns="message").rename(columns=headings)
    print(f"\n{shown.to_string(index=False, float_format='{:.3g}'.format, na_rep='-')}\n")
    for what, why in pilot_failures(forecast).items():
        _line(what, why)
    print(
        f"Forecast: {forecast.cpu_seconds / 3600:.2g} CPU hours (jobs: {forecast.jobs:,}), "
        f"or about {max(1, round(forecast.cpu_seconds / 8 / 60)):,} min on 8 cores like this one.\n"
        "MCSE is the Monte Carlo error to expect; four times the replicates would halve it."
    )
