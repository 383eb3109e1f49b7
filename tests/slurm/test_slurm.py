"""The workflow on a real slurmctld and slurmd. `make test-slurm` starts them."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from studies import ESTIMATES, ROOT, Project, assert_same

pytestmark = pytest.mark.skipif(
    "PLASMODE_TEST_CLUSTER" not in os.environ, reason="needs the cluster of `make test-slurm`"
)
ON_SLURM = "--profile", "slurm", "--slurm-init-seconds-before-status-checks", "2"
ESTIMATORS = {
    "tmle": {"method": "tmle", "library": ["glm", {"random_forest": {"trees": 20}}]},
    "gated": {"method": "plugins:gated"},
}


def new_project(folder):
    return Project(folder, replicates=5, replicates_per_job=5, estimators=dict(ESTIMATORS))


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("local"))
    project.run("-j1")
    return project.estimates()


@pytest.fixture
def project(tmp_path):
    return new_project(tmp_path)


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def submissions(output):
    return re.findall(r"submitted with SLURM jobid (\d+)", output)


def request(job):
    described = slurm("scontrol", "show", "job", job)
    hours, minutes = re.search(r"TimeLimit=(\d+):(\d+)", described).groups()
    megabytes = re.search(r"MinMemoryNode=(\d+)M", described)[1]
    return 60 * int(hours) + int(minutes), int(megabytes)


def start_and_reach_the_gate(project):
    (project.folder / "gate").touch()
    process = project.start("run", "study.yaml", ESTIMATES, *ON_SLURM)
    project.wait_for("waiting")
    return process, (project.folder / "waiting").read_text()


def finish(project, process):
    (project.folder / "gate").unlink(missing_ok=True)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output


def test_the_literal_command_bundles_short_jobs_and_compiles_once(project, local):
    """In a copy of the checkout, whose default study is ours, with no kernel compiled yet."""
    for name in "Snakefile", "workflow", "profiles":
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
            ROOT / name, project.folder / name
        )
    shutil.copy(ROOT / "slurm", project.folder, follow_symlinks=False)
    project.study["replicates_per_job"] = None
    project.save()
    (project.folder / "config").mkdir()
    for name, new in ("study.yaml", "config.yaml"), ("cohort.csv", ""), ("plugins.py", ""):
        (project.folder / name).rename(project.folder / "config" / (new or name))
    kernels = project.folder / "kernels"
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", *ON_SLURM, "--group-components", "seconds=3"],
        cwd=project.folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(kernels), "NUMBA_DEBUG_CACHE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert len(submissions(done.stdout)) == 4  # twelve jobs: ten cells, and two on the real data
    assert_same(project.estimates(), local)
    assert (project.results / "report.html").exists()
    logs = [log.read_text() for log in project.results.glob("logs/**/*.log")]
    saved = [name for log in logs for name in re.findall(r"data saved to (.*)", log)]
    assert len(saved) == len(set(saved)) > 0


def test_scancel_is_retried_with_more_time_and_memory(project, local):
    process, job = start_and_reach_the_gate(project)
    slurm("scancel", job)
    while slurm("squeue", "--noheader", "--jobs", job):
        time.sleep(0.2)
    retry = submissions(finish(project, process))[-1]
    assert request(retry) == tuple(2 * amount for amount in request(job))
    assert_same(project.estimates(), local)
    assert project.cells_computed() == 10


def test_a_job_that_hits_its_time_limit_is_retried(project, local):
    process, job = start_and_reach_the_gate(project)
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=1")
    while "JobState=RUNNING" in (state := slurm("scontrol", "show", "job", job)):
        time.sleep(1)
    finish(project, process)
    assert "TimeLimit" in re.search(r"Reason=\w+", state)[0]
    assert_same(project.estimates(), local)


def test_editing_the_study_cannot_reach_queued_jobs(project, local):
    held = "--default-resources", "slurm_partition=held"
    process = project.start("run", "study.yaml", ESTIMATES, *ON_SLURM, *held)
    while not slurm("squeue", "--noheader", "--partition", "held"):
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.2)
    (project.folder / "study.yaml").write_text("name: [half edited")
    (project.folder / "cohort.csv").unlink()
    slurm("scontrol", "update", "PartitionName=held", "State=UP")
    finish(project, process)
    assert_same(project.estimates(), local)


def test_each_executor_resumes_the_others_work(project, local):
    project.run("--config", "replicates=2")
    project.run(*ON_SLURM, "--config", "replicates=4", "replicates_per_job=3")
    project.run("-j2")
    assert project.cells_computed() == 10
    assert_same(project.estimates(), local)
