"""From a file to a decision: init, check, the verdict, and stored results."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from cohorts import CURVED, OUTCOME, TREATMENT, base, curved, hospitals
from studies import ROOT, Project

import plasmode
from plasmode.cli import main


def command(capsys, *arguments):
    try:
        main(arguments)
    except SystemExit as stop:
        return stop.code, capsys.readouterr().err
    return 0, capsys.readouterr().out


@pytest.fixture
def her_file(tmp_path, monkeypatch):
    """As a European spreadsheet saves it, with more than covariates in it."""
    monkeypatch.chdir(tmp_path)
    data, rng = base(300), np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "patient id": rng.permutation(10_000)[:300],
            "seen on": pd.date_range("2020-01-01", periods=300).strftime("%d.%m.%Y"),
            "arm: 1/2": data.A + 1,
            "change (kg)": data.Y,
            "âge #1": data.W1,
            "before": 70 + data.W2,
            "after": 70 + data.W2 + data.Y,
            "site": rng.choice(["north", "south", "no"], 300),
            "pressure": pd.Series(rng.normal(size=300)).mask(rng.random(300) < 0.1),
            "drug name": np.where(data.A, "new", "old"),
        }
    )
    table.to_csv("my cohort.csv", sep=";", decimal=",", index=False)
    return "init", "my cohort.csv", "--treatment", "arm: 1/2", "--outcome", "change (kg)"


def test_init_never_guesses_who_is_treated(her_file, capsys):
    status, message = command(capsys, *her_file)
    assert status == 2
    assert "Set --treated" in message


def test_init_writes_a_study_that_checks_and_runs(her_file, capsys, tmp_path):
    assert "pressure" in command(capsys, *her_file, "--treated", "2")[1]
    text = (tmp_path / "study.yaml").read_text()
    study = yaml.safe_load(text)
    assert (study["replicates"], study["name"]) == (500, "my-cohort")
    assert {"crude", "oracle"} < set(study["estimators"])
    formula = study["scenarios"]["flexible"]["simulate"]["treatment_model"]
    assert formula == "`arm: 1/2` ~ `âge #1` + before + site + pressure"
    for column in "patient id", "seen on", "after", "drug name":
        assert f"# - {column}: " in text
    assert "already exists" in command(capsys, *her_file, "--treated", "2")[1]

    status, printed = command(capsys, "check", "study.yaml", "--config", "only=*/aipw")
    assert status == 0
    for words in "300 of 300", "true effects: ate", "overlap:", "CPU hours", "MCSE bias":
        assert words in printed
    assert not (tmp_path / "results").exists()

    (tmp_path / "mine.yaml").write_text(text)
    Project(tmp_path).plasmode("run", "mine.yaml", "--config", "replicates=2")
    estimates = plasmode.open_results("results/my-cohort").estimates
    assert len(estimates) == 2 * 2 * len(study["estimators"])
    assert (estimates.status == "ok").all()


def test_check_forecasts_the_monte_carlo_error(tmp_path, capsys):
    project = Project(tmp_path, replicates=400, estimators={"g": {"method": "gcomp"}})
    printed = command(capsys, "check", str(project.folder / "study.yaml"))[1]
    forecast = float(re.search(r"right +g +ate .* 400 +(\S+)", printed)[1])
    simulation = plasmode.Simulation(project.data, TREATMENT, OUTCOME)
    found = simulation.run({"g": {"method": "gcomp"}}, 400).estimate.sem()
    assert forecast == pytest.approx(found, rel=0.35)


def verdict(folder, data, simulate, estimators, **estimate):
    scenario = {"simulate": dict(zip(("treatment_model", "outcome_model"), simulate, strict=True))}
    scenarios = {"world": scenario | {"estimate": estimate}}
    estimators = estimators | {"crude": {"method": "crude"}, "oracle": {"method": "oracle"}}
    project = Project(
        folder, replicates=500, replicates_per_job=500, scenarios=scenarios, estimators=estimators
    )
    project.data = data
    project.save()
    project.plasmode("run", "study.yaml", "results/demo/verdict.json")
    [comparison] = json.loads((project.results / "verdict.json").read_text())["comparisons"]
    return comparison


RIVALS = {name: {"method": name} for name in ("gcomp", "ipw", "aipw", "tmle")}


def test_gcomp_wins_under_its_own_model(tmp_path):
    found = verdict(tmp_path, base(slope=1), (TREATMENT, OUTCOME), RIVALS)
    assert (found["best"], found["tied"], found["outcome"]) == ("gcomp", ["gcomp"], "chosen")
    assert set(found["estimators"]) == set(RIVALS)


def test_gcomp_loses_under_a_curve_where_aipw_and_tmle_tie(tmp_path):
    rivals = {name: RIVALS[name] for name in ("gcomp", "aipw", "tmle")}
    found = verdict(tmp_path, curved(), CURVED, rivals, outcome_model=OUTCOME)
    assert found["estimators"]["gcomp"]["status"] == "inadequate"
    assert set(found["tied"]) == {"aipw", "tmle"}


def test_none_is_adequate_without_the_confounder(tmp_path):
    blind = {"treatment_model": "A ~ W2", "outcome_model": "Y ~ A + W2"}
    found = verdict(tmp_path, base(), (TREATMENT, OUTCOME), RIVALS, **blind)
    assert (found["outcome"], found["recommended"]) == ("none_adequate", None)


@pytest.mark.parametrize("stored", sorted((ROOT / "tests" / "frozen").glob("format-*")))
def test_results_of_every_released_format_open_whole(stored, tmp_path, capsys):
    folder = shutil.copytree(stored, tmp_path / "results")
    results = plasmode.open_results(folder)
    for name in (file.stem for file in stored.glob("*.parquet")):
        expected = pd.read_csv(stored / f"{name}.csv", dtype={"message": str})
        expected = expected.fillna({"message": ""}) if "message" in expected else expected
        found = getattr(results, name)[expected.columns]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert command(capsys, "report", str(folder))[0] == 0
    then, now = (pd.read_csv(place / "summary.csv") for place in (stored, folder))
    pd.testing.assert_frame_equal(now[now.measure.isin(then.measure)].reset_index(drop=True), then)
    assert results.provenance["name"] in (folder / "report.html").read_text()


def test_results_of_a_later_format_ask_for_an_upgrade(tmp_path):
    (tmp_path / "provenance.json").write_text('{"format_version": 99}')
    with pytest.raises(plasmode.InputError, match="upgrade plasmode"):
        plasmode.open_results(tmp_path)


def test_init_on_nhefs_leaves_out_what_determines_treatment_or_outcome(tmp_path, capsys):
    file = tmp_path / "weight.yaml"
    roles = "--treatment", "qsmk", "--outcome", "wt82_71"
    assert command(capsys, "init", "nhefs", *roles, "-o", str(file))[0] == 0
    assert "name: weight" in file.read_text()
    assert "- smkintensity82_71: with other columns, determines the treatment" in file.read_text()
    assert "- wt82: with other columns, determines the outcome" in file.read_text()


def test_check_keeps_a_blind_study_blind(tmp_path, capsys):
    file = Project(tmp_path, blind=True).folder / "study.yaml"
    assert "true effects: withheld" in command(capsys, "check", str(file), "--no-pilot")[1]


def test_init_gives_columns_their_roles(tmp_path, capsys):
    hospitals(binary=True).to_csv(tmp_path / "sites.csv", index=False)
    file, roles = tmp_path / "sites.yaml", "--instrument Z --cluster site --surrogates g*"
    arguments = f"--treatment A --outcome Y {roles}".split()
    assert command(capsys, "init", str(tmp_path / "sites.csv"), *arguments, "-o", str(file))[0] == 0
    study = yaml.safe_load(file.read_text())
    assert study["scenarios"]["regression"]["simulate"]["outcome_model"] == "Y ~ A + W1 + W2"
    assert {"2sls", "mixed-iptw", "dr-surrogate"} <= set(study["estimators"])
    assert "surrogates: 3" in command(capsys, "check", str(file), "--no-pilot")[1]
