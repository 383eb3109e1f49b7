"""A small study in a folder of its own, run through the real workflow."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import yaml
from cohorts import OUTCOME, TREATMENT, base

ROOT = Path(__file__).parents[1]
ESTIMATES = "results/demo/estimates.parquet"


class Project:
    def __init__(self, folder, **changes):
        self.folder, self.results = Path(folder), Path(folder, "results", "demo")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = dict(os.environ)
        self.data = base(200).round(6)
        self.study = {
            "name": "demo",
            "replicates": 4,
            "replicates_per_job": 4,
            "data": {"path": "cohort.csv", "treatment": "A", "outcome": "Y"},
            "scenarios": {
                "right": {"simulate": {"treatment_model": TREATMENT, "outcome_model": OUTCOME}}
            },
            "estimators": {
                "aipw": {"method": "aipw", "crossfit": "kfold"},
                "tmle": {"method": "tmle", "crossfit": "kfold"},
            },
        } | changes
        shutil.copy(ROOT / "tests" / "plugins.py", self.folder)
        self.save()

    def save(self):
        self.data.to_csv(self.folder / "cohort.csv", index=False)
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.study, sort_keys=False))

    def start(self, *arguments, **options):
        command = [sys.executable, "-c", "from plasmode.cli import main; main()", *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams | options)

    def plasmode(self, *arguments, succeeds=True):
        with self.start(*arguments) as process:
            output = process.communicate(timeout=900)[0]
        assert (process.returncode == 0) == succeeds, output
        return output

    def run(self, *arguments, succeeds=True):
        """As far as the table of estimates, which is much quicker than the report."""
        return self.plasmode("run", "study.yaml", ESTIMATES, *arguments, succeeds=succeeds)

    def jobs_due(self, *arguments):
        output = self.plasmode("run", "study.yaml", "--dry-run", *arguments)
        return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", output, re.M)}

    def estimates(self):
        return pd.read_parquet(self.results / "estimates.parquet").drop(columns="seconds")

    def segments(self):
        return sorted(self.results.glob("work/cells/*/*.jsonl"))

    def cells_computed(self):
        """On the draws, and over all runs so far: a cell computed twice counts twice."""
        headers = (json.loads(path.read_text().partition("\n")[0]) for path in self.segments())
        return sum(replicate > 0 for header in headers for replicate in header["replicates"])

    def wait_for(self, pattern, seconds=120):
        deadline = time.monotonic() + seconds
        while not any(path.stat().st_size for path in self.folder.glob(pattern)):
            assert time.monotonic() < deadline, f"{pattern} never appeared"
            time.sleep(0.05)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
