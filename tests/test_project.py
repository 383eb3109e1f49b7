"""The project's own shape: one-way imports and pinned environments."""

import ast
import subprocess
import sys

import pytest
import yaml
from studies import ROOT

from plasmode.study.load import load_study

LAYERS = [
    *("errors", "limits", "streams", "files", "plugins", "estimands", "results", "study"),
    *("learners", "cohort", "generators", "estimators", "performance", "report", "pipeline"),
    *("api", "commands", "app", "cli", "__init__"),
]
PACKAGE = ROOT / "src" / "plasmode"


def test_imports_go_one_way():
    for file in PACKAGE.rglob("*.py"):
        layer = LAYERS.index(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "plasmode":
                imported = [*node.module.split("."), node.names[0].name][1]
                assert LAYERS.index(imported) <= layer, f"{file} imports {imported}"


def test_an_ipw_job_imports_nothing_slow():
    modules = "plasmode.pipeline.estimate, plasmode.estimators.ipw, plasmode.learners.glm"
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"numba", "sklearn", "xgboost", "matplotlib", "scipy.stats", "snakemake"}


def test_the_conda_environment_has_the_locked_versions():
    environment = yaml.safe_load((ROOT / "workflow" / "envs" / "plasmode.yaml").read_text())
    locked = {line.split()[0] for line in (ROOT / "requirements" / "test.txt").open()}
    assert {pin.partition(";")[0] for pin in environment["dependencies"][-1]["pip"]} <= locked


@pytest.mark.parametrize("file", sorted((ROOT / "config").glob("*.yaml")), ids=lambda f: f.stem)
def test_the_bundled_studies_load(file):
    assert load_study(file).replicates
