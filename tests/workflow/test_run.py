"""The workflow from end to end."""

import json
import re
import subprocess
import sys

import pandas as pd
import pyarrow.parquet as pq
import pytest
from cohorts import OUTCOME, TREATMENT
from studies import ROOT, Project, assert_same

import plasmode

HOSTILE = "=1+1 <b>$(touch owned) {x} & 'q'"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("a folder with $paces"), replicates_per_job=3)
    right = project.study["scenarios"]["right"]
    project.study["scenarios"][HOSTILE] = right | {"estimate": {"outcome_model": "Y ~ A + W2"}}
    project.study["estimators"] |= {
        "oracle": {"method": "oracle", "estimand": ["ate", "att"], "replicates": 2},
        HOSTILE: {"method": "plugins:unreliable", "scenarios": "right", "time_limit": 0.2},
    }
    project.save()
    project.output = project.plasmode("run", "study.yaml")
    return project


def test_every_output_has_the_promised_columns(finished):
    def columns(name):
        return ", ".join(pd.read_csv(finished.results / name).columns)

    assert columns("estimates.csv") == (
        "scenario, replicate, estimator, estimand, estimate, se, lower, upper, truth, seconds, "
        "status, message"
    )
    assert (
        columns("summary.csv") == "scenario, estimator, estimand, measure, value, mcse, replicates"
    )
    assert columns("observed.csv").startswith("scenario, estimator, estimand, estimate, se, lower")
    for pattern in "tables/*.csv", "tables/*.md", "tables/*.tex", "figures/*.png", "figures/*.pdf":
        assert list(finished.results.glob(pattern)), pattern
    provenance = json.loads((finished.results / "provenance.json").read_text())
    assert len(provenance["data"]["checksum"]) == 64
    assert "numpy" in provenance["versions"]


def test_the_run_ends_with_the_verdict_and_the_reports_path(finished):
    verdict = json.loads((finished.results / "verdict.json").read_text())["text"]
    assert " ".join(verdict.split()[:8]) in " ".join(finished.output.split())
    assert str(finished.results / "report.html") in finished.output
    assert re.search(r"\d+ of \d+ steps", finished.output)


def test_counts_follow_each_estimators_limits(finished):
    rows = finished.estimates().groupby(["scenario", "estimator"]).size()
    assert rows["right"].to_dict() == {"aipw": 4, "tmle": 4, "oracle": 4, HOSTILE: 4}
    assert set(rows[HOSTILE].index) == {"aipw", "tmle", "oracle"}


def test_failures_are_rows_with_reasons(finished):
    rows = finished.estimates().query("estimator == @HOSTILE")
    assert rows.status.tolist() == ["failed", "failed", "failed", "ok"]
    assert rows.message.tolist()[:3] == [
        "ValueError: bad luck",
        "the estimate is nan",
        "it exceeded the time limit of 0.2 seconds",
    ]


def test_the_api_gives_the_workflows_numbers(finished):
    settings = finished.study["estimators"]["tmle"]
    simulation = plasmode.Simulation(finished.data, TREATMENT, OUTCOME)
    ours = simulation.run({"tmle": settings}, 4, name="right").drop(columns="seconds")
    stored = finished.estimates().query("scenario == 'right' and estimator == 'tmle'")
    assert_same(ours, stored.reset_index(drop=True))
    observed = plasmode.open_results(finished.results).observed.set_index(["scenario", "estimator"])
    alone = plasmode.estimate(finished.data, TREATMENT, OUTCOME, **settings)
    assert observed.estimate["right", "tmle"] == alone.estimate
    assert "oracle" not in observed.index.get_level_values("estimator")


def test_names_stay_text(finished):
    assert not list(finished.folder.rglob("owned"))
    assert "<b>$(" not in (finished.results / "report.html").read_text()
    assert f"'{HOSTILE}" in set(pd.read_csv(finished.results / "estimates.csv").scenario)


def test_draws_hold_row_numbers_and_are_shared(finished):
    [draws] = finished.results.glob("work/draws/*/from-*.parquet")
    assert pq.read_schema(draws).names == ["replicate", "row", "treatment", "outcome"]


def test_every_stored_file_carries_its_format_version(finished):
    files = [f for f in finished.results.rglob("*") if f.suffix in (".json", ".jsonl", ".parquet")]
    assert len(files) > 20
    for file in files:
        if file.suffix == ".parquet":
            assert pd.read_parquet(file).attrs["format_version"] == 2, file
        else:
            assert re.match(r'\{\s*"format_version": 2\b', file.read_text()), file


def test_a_second_run_has_nothing_to_do(finished):
    output = finished.plasmode("run", "study.yaml")
    assert "Nothing to be done" in output
    assert "report.html" in output


def test_unpacked_is_one_job_per_cell_with_the_same_numbers(tmp_path):
    packed = Project(tmp_path / "packed", replicates=3)
    unpacked = Project(tmp_path / "unpacked", replicates=3, replicates_per_job=None)
    assert (packed.jobs_due()["estimate"], unpacked.jobs_due()["estimate"]) == (1, 6)
    packed.run("-j1")
    unpacked.run("-j2")
    assert_same(unpacked.estimates(), packed.estimates())


def test_observed_alone_draws_nothing(tmp_path):
    project = Project(tmp_path)
    project.plasmode("run", "study.yaml", "observed")
    assert len(pd.read_csv(project.results / "observed.csv")) == 2
    assert not list(project.results.glob("work/draws/*/from-*"))
    assert not (project.results / "estimates.csv").exists()


def test_a_blind_study_never_fits_the_real_data(tmp_path):
    assert "fit_observed" not in Project(tmp_path, blind=True).jobs_due()


def test_a_parametric_study_needs_no_cohort(tmp_path):
    simulate = {
        "generator": "parametric",
        "n": [50, 80],
        "variables": {"W": "normal(0, 1)"},
        "propensity": "plogis(W)",
        "outcome_mean": "2 * A + W",
        "noise_sd": 0,
    }
    estimate = {"treatment_model": "A ~ W", "outcome_model": "Y ~ A + W"}
    scenarios = {"exact": {"simulate": simulate, "estimate": estimate}}
    project = Project(
        tmp_path, data=None, scenarios=scenarios, estimators={"g": {"method": "gcomp"}}
    )
    project.plasmode("run", "study.yaml")
    estimates = project.estimates()
    assert set(estimates.scenario) == {"exact-n50", "exact-n80"}
    assert estimates.estimate.tolist() == pytest.approx([2] * 8)


@pytest.mark.parametrize(
    ("arguments", "estimates"), [([], 20), (["--configfile", "study.yaml"], 1)]
)
def test_plain_snakemake_runs_the_default_study_or_another_alone(tmp_path, arguments, estimates):
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "-n", *arguments]
    done = subprocess.run(command, cwd=Project(tmp_path).folder, capture_output=True, text=True)
    assert re.search(rf"^estimate +{estimates}$", done.stdout, re.M), done.stderr
