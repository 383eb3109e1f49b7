"""Every example and command in the manual runs, and every link leads somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from cohorts import base
from snakemake.cli import get_argument_parser
from studies import ROOT

from plasmode import cli
from plasmode.pipeline import draws
from plasmode.pipeline.estimate import compute_cells
from plasmode.pipeline.plan import plan_study
from plasmode.pipeline.schedule import TASK
from plasmode.pipeline.store import Series
from plasmode.study.load import load_study, parse_overrides

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
MODELS = {"treatment_model": "qsmk ~ sex + age", "outcome_model": "wt82_71 ~ qsmk + sex * age"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def examples(language):
    return [
        pytest.param(page, text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(page, language), 1)
    ]


def require_data(text):
    for name, file in ("rhc", "rhc.csv"), ("refine2", "plas_data.csv"):
        held = Path(os.environ.get("PLASMODE_DATA", ""), file).exists()
        if not held and re.search(rf"(dataset:|init) {name}\b", text):
            pytest.skip(f"PLASMODE_DATA does not hold {file}")


def whole_study(part):
    """A study of NHEFS, with the part that a page shows put in its place."""
    if "name" in part:
        return part
    if "treatment_model" in part:
        part = {"simulate": part}
    if "simulate" in part:
        part = {"scenarios": {"shown": part}}
    if "library" in part:
        part = {"estimators": {"shown": {"method": "aipw", "folds": 2} | part}}
    data = {"dataset": "nhefs", "treatment": "qsmk", "outcome": "wt82_71"}
    scenarios = {"correct": {"simulate": MODELS}}
    estimators = {"ipw": {"method": "ipw"}}
    if "report" in part:
        lungs = {"simulate": {"generator": "copd", "n": 2000}}
        scenarios |= {
            "misspecified": {"simulate": MODELS},
            "weak-n2000": lungs,
            "strong-n2000": lungs,
        }
        estimators |= {name: {"method": name} for name in ("tmle", "ols")}
        estimators["2sls"] = {"method": "2sls", "scenarios": "*-n2000"}
    if "data" in part:
        scenarios = {
            "all": {"simulate": {"treatment_model": "swang1 ~ .", "outcome_model": "dth30 ~ ."}}
        }
    return {"name": "shown", "data": data, "scenarios": scenarios, "estimators": estimators} | part


def first_replicate(file, folder):
    """The stored rows of every estimator, in the first scenario that it runs in."""
    plan = plan_study(load_study(file, {"replicates": 1}), folder)
    results, rows, seen = Path(plan.schedule.folder), [], set()
    for name, pack in plan.schedule.packs.items():
        labels = {member.label for member in plan.members[name]}
        if pack.draws is None or labels <= seen:
            continue
        seen |= labels
        for block in map(Path, pack.draw_files(range(1, 2))):
            draws.write_block(block.with_name(draws.RECIPE), block)
        compute_cells(results, results / "work" / "jobs" / name / TASK, range(1, 2))
        rows += [r for m in plan.members[name] for r in Series(results, m.key).gather(m.span).rows]
    return rows


@pytest.mark.parametrize(("page", "text"), examples("yaml"))
def test_a_study_or_part_of_one_runs(page, text, tmp_path):
    require_data(text)
    study = whole_study(yaml.safe_load(text))
    for code in blocks(page, "python"):
        if named := re.match(r"# (\w+\.py)\n", code):
            (tmp_path / named[1]).write_text(code)
    for table in blocks(page, "csv"):
        (tmp_path / "paper.csv").write_text(table)
    if "cohort.xlsx" in text:
        patients = base(100, binary=True).rename(columns={"A": "swang1", "Y": "dth30"})
        patients["swang1"] = patients["swang1"].map({0: "No RHC", 1: "RHC"})
        patients.to_excel(tmp_path / "cohort.xlsx", index=False)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    rows = first_replicate(tmp_path / "study.yaml", tmp_path)
    assert rows
    assert [row[7] for row in rows if row[2] is None] == []


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda p: p.stem)
def test_the_commands_work(page, tmp_path, monkeypatch):
    """In order, in one folder. The README's run is real; others go as far as choosing the cells."""
    script = "".join(blocks(page, "sh")).replace("\\\n", "")
    require_data(script)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").symlink_to(ROOT / "config")
    (tmp_path / "slurm").symlink_to(ROOT / "slurm")
    base(200).rename(columns={"A": "treated", "Y": "weight_change"}).to_csv("cohort.csv")
    if "plasmode init" not in script:
        Path("study.yaml").write_text(yaml.safe_dump(whole_study({})))
    for line in script.splitlines():
        match shlex.split(line, comments=True):
            case ["make", *targets]:
                subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True)
            case ["plasmode", "init" | "check", *_] as words:
                cli.main([*words[1:], *["--no-pilot"] * ("check" in words)])
            case ["plasmode", "app", *_] as words:
                assert cli._parser().parse_args(words[1:]).command == "app"
            case ["plasmode", "run", study] if page.stem == "README":
                command = [sys.executable, "-c", "from plasmode.cli import main; main()", "run"]
                quick = ["--config", "replicates=2", "only=regression/ipw"]
                subprocess.run([*command, study, *quick], check=True)
                assert len(pd.read_csv("results/cohort/estimates.csv")) == 2
            case ["plasmode", "run", study, *arguments]:
                assert cells_chosen([*arguments, "--configfile", study])
            case ["snakemake", *arguments]:
                assert cells_chosen(arguments)
            case words:
                assert not words or words[0] in ("source", "pip", "micromamba", "ssh"), line


def cells_chosen(arguments):
    options = get_argument_parser().parse_args(arguments)
    [study] = options.configfile or ["config/config.yaml"]
    return load_study(Path(study), parse_overrides(options.config or [])).replicates


def test_the_api_page_runs(capsys):
    exec("\n".join(blocks(ROOT / "docs" / "api.md", "python")), {})
    assert "coverage" in capsys.readouterr().out


@pytest.mark.parametrize("page", [*PAGES, ROOT / "config" / "README.md"], ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "x", page.read_text(), flags=re.S)
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
