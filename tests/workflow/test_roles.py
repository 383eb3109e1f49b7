"""Instruments, clusters and surrogates through the workflow, and draws too large to store."""

import cohorts
import pandas as pd
from studies import Project, assert_same

import plasmode
from plasmode.pipeline import draws
from plasmode.pipeline.plan import plan_study
from plasmode.study.load import load_study

ROLES = {"instrument": "Z", "cluster": "site", "surrogates": "g*"}
ESTIMATORS = {
    "iv": {"method": "2sls", "estimand": ["ate", "late"]},
    "share": {"method": "freedman"},
    "oracle": {"method": "oracle"},
}


def test_the_workflow_gives_the_apis_numbers_and_the_real_datas_diagnostics(tmp_path):
    once = {"once": {"method": "ols", "observed_only": True}}
    project = Project(tmp_path, estimators=ESTIMATORS | once)
    project.data = cohorts.hospitals().round(6)
    project.study["data"] |= ROLES
    simulate = project.study["scenarios"]["right"]["simulate"]
    simulate["hidden_confounder"] = {"treatment": 1, "outcome": 1}
    project.save()
    project.plasmode("run", "study.yaml", "--config", "replicates=3")

    simulation = plasmode.Simulation(project.data, **simulate, **ROLES)
    expected = simulation.run(ESTIMATORS, 3, name="right").drop(columns="seconds")
    pd.testing.assert_frame_equal(project.estimates(), expected, rtol=1e-9)
    results = plasmode.open_results(project.results)
    assert set(results.observed.estimator) == {"iv", "share", "once"}
    measured = results.observed_diagnostics.set_index(["estimator", "diagnostic"])["mean"]
    assert measured["iv", "first_stage_f"] > 10
    assert measured["once", "e_value"] > 1
    assert "Z" not in results.provenance["scenarios"]["right"]["estimate"]["treatment_model"]


def test_draws_past_the_disk_limit_are_made_in_the_job_with_the_same_numbers(tmp_path):
    def project(name, replicates):
        scenarios = {"copd": {"simulate": {"generator": "copd", "n": 2000}}}
        study = {"scenarios": scenarios, "estimators": {"iv": {"method": "2sls"}}, "data": None}
        return Project(tmp_path / name, **study, replicates=replicates, replicates_per_job=10**6)

    def files(replicates):
        loaded = load_study(project("planned", replicates).folder / "study.yaml")
        [pack] = plan_study(loaded, tmp_path / "plans").schedule.packs.values()
        return pack.draw_files(range(1, replicates + 1))

    assert len(files(1000)) == 10
    assert files(draws.MAX_STORED_DRAW_BYTES // (2000 * 60)) == []

    stored, made = project("stored", 4), project("made", 4)
    # Scenarios share the disk, so with many of them none is stored.
    made.study["scenarios"]["others"] = {"simulate": {"generator": "copd", "n": [*range(10, 110)]}}
    made.save()
    stored.run()
    made.run("--config", "only=copd/*")
    assert any(stored.results.glob("work/draws/*/from-*"))
    assert not any(made.results.glob("work/draws/*/from-*"))
    assert_same(made.estimates(), stored.estimates())
