"""Whatever breaks a run, the next one ends with the estimates of an unbroken run."""

import contextlib
import os
import random
import signal
import subprocess
import time

import psutil
import pytest
from studies import ESTIMATES, Project, assert_same

KILL_TRIALS = int(os.environ.get("PLASMODE_KILL_TRIALS", "4"))
ESTIMATORS = {
    "aipw": {"method": "aipw", "crossfit": "kfold"},
    "tmle": {"method": "tmle", "crossfit": "kfold"},
    "gated": {"method": "plugins:gated"},
    "slow": {"method": "plugins:dawdles"},
}
START = "run", "study.yaml", ESTIMATES


def new_project(folder):
    return Project(folder, replicates=8, replicates_per_job=8, estimators=dict(ESTIMATORS))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    project, start = new_project(tmp_path_factory.mktemp("unbroken")), time.monotonic()
    project.run("-j2")
    project.seconds = time.monotonic() - start
    return project


@pytest.fixture
def project(tmp_path):
    return new_project(tmp_path)


@contextlib.contextmanager
def held_at_the_gate(project, *arguments):
    (project.folder / "gate").touch()
    with project.start(*START, *arguments) as process:
        try:
            project.wait_for("waiting")
            yield process
        finally:
            (project.folder / "gate").unlink()
            process.output = process.communicate()[0]


def jobs_of(process):
    with contextlib.suppress(psutil.Error):
        children = psutil.Process(process.pid).children(recursive=True)
        return [child for child in children if "job.py" in " ".join(child.cmdline()[:2])]
    return []


@pytest.mark.parametrize("trial", range(KILL_TRIALS))
def test_sigkill_at_a_random_moment(project, unbroken, trial):
    rng, victim = random.Random(trial), ("job", "snakemake", "everything")[trial % 3]
    with project.start(*START, "-j2", start_new_session=True, stdout=subprocess.DEVNULL) as process:
        time.sleep(rng.uniform(0.15, 0.95) * unbroken.seconds)
        while victim == "job" and process.poll() is None and not (jobs := jobs_of(process)):
            time.sleep(0.01)
        with contextlib.suppress(ProcessLookupError, psutil.Error):
            if victim == "everything":
                os.killpg(process.pid, signal.SIGKILL)
            elif victim == "snakemake":
                process.kill()  # its jobs live on, and race with the next run's
            elif process.poll() is None:
                rng.choice(jobs).kill()
    packing = rng.choice([3, 5, 8])
    project.run(f"-j{rng.choice([1, 2, 3])}", "--config", f"replicates_per_job={packing}")
    assert_same(project.estimates(), unbroken.estimates())


def test_a_killed_job_is_retried_and_is_no_failed_row(project, unbroken):
    with held_at_the_gate(project, "--retries", "1") as process:
        os.kill(int((project.folder / "waiting").read_text()), signal.SIGKILL)
    assert process.returncode == 0, process.output
    assert_same(project.estimates(), unbroken.estimates())


def test_interrupt_resume_and_extend_keeps_finished_work(project, unbroken):
    with held_at_the_gate(project, "-j1", "--config", "replicates=5", "only=*/gated") as process:
        os.kill(int((project.folder / "waiting").read_text()), signal.SIGTERM)
    assert process.returncode != 0
    assert project.cells_computed() == 2
    project.run("-j3", "--config", "replicates_per_job=3")
    assert project.cells_computed() == 8 * len(ESTIMATORS)
    assert_same(project.estimates(), unbroken.estimates())


def test_while_a_run_is_under_way(project, unbroken):
    """A second run is refused, a partial report can be had, and edits do not reach the jobs."""
    with held_at_the_gate(project, "-j2", "--config", "replicates_per_job=2") as process:
        assert "Another run is writing" in project.run(succeeds=False)
        assert "estimator runs have finished" in project.plasmode("report", "study.yaml")
        assert "artial" in (project.results / "report.html").read_text()
        assert 0 < len(project.estimates()) < len(unbroken.estimates())
        project.study["seed"] = 2
        project.data["Y"] += project.data["W1"]
        project.save()
    assert process.returncode == 0, process.output
    assert_same(project.estimates(), unbroken.estimates())


def test_code_edited_under_a_run_stops_it_rather_than_mix(project):
    module = project.folder / "plugins.py"
    with held_at_the_gate(
        project, "-j1", "--config", "replicates_per_job=1", "only=*/gated"
    ) as run:
        module.write_text(module.read_text().replace("shift=0.0", "shift=1.0"))
    assert run.returncode != 0
    assert "changed after this run began" in run.output


def test_truncated_files_are_made_again(project, unbroken):
    project.run("-j2")
    [first, *_] = project.segments()
    others = ("estimates.*", "work/draws/*/*", "work/cohorts/*", "work/stages/*", "work/jobs/*/*/*")
    for path in [first, *(path for pattern in others for path in project.results.glob(pattern))]:
        os.truncate(path, path.stat().st_size * 2 // 3)
    project.run("-j2")
    assert_same(project.estimates(), unbroken.estimates())
    os.truncate(project.results / "estimates.parquet", 100)
    project.run()
    assert_same(project.estimates(), unbroken.estimates())


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "results"
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]
    if os.geteuid() or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("a disk that can be filled needs the right to mount one")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk(project, unbroken, small_disk):
    filler = small_disk / "filler"
    with held_at_the_gate(project, "-j1") as process, pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(5 * 2**20))
    assert process.returncode != 0
    output = project.run("--config", "seed=2", succeeds=False)
    assert "No space left" in output
    assert "Traceback" not in output
    filler.unlink()
    project.run()
    assert_same(project.estimates(), unbroken.estimates())
