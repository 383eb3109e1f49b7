"""Bad input stops a run before any job, with one clear message."""

import numpy as np
import pytest
from studies import Project

from plasmode import InputError
from plasmode.pipeline.plan import plan_study
from plasmode.study.load import load_study

SIMULATE = "scenarios.right.simulate"


def plan(project, **overrides):
    loaded = load_study(project.folder / "study.yaml", overrides)
    return plan_study(loaded, project.folder / "results")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("replicate", 5, "unknown key 'replicate'. Did you mean 'replicates'"),
        ("replicates", 0, "replicates: should be greater than 0"),
        ("replicates", "many", "replicates: should be a valid integer"),
        ("replicates", 10**6, "500,000 jobs|limit is"),
        ("name", "../elsewhere", "names a folder"),
        ("estimators", {}, "at least 1"),
        ("data", None, "the study needs 'data'"),
        ("data.path", "absent.csv", "absent.csv: there is no such file"),
        ("data.treatment", "a", "no column 'a'. Did you mean 'A'"),
        ("data.treatment", "W1", "must have the treatment, 'W1'"),
        ("only", "wrong/*", "no scenario/estimator matches"),
        ("scenarios.right", "text", "expected keys with values"),
        ("scenarios.right.estimate", {"outcome": "Y ~ A"}, "Did you mean 'outcome_model'"),
        (
            "scenarios.right.estimate",
            {"outcome_model": "Y ~ A + log(W1)"},
            "estimate: log.W1. is not",
        ),
        (f"{SIMULATE}.efect", 1, "scenario 'right': simulate: unknown key 'efect'. Did you mean"),
        (f"{SIMULATE}.effect", [], "empty list"),
        (f"{SIMULATE}.effect", [1, 1], "two scenarios are named"),
        (f"{SIMULATE}.effect", list(range(3000)), "more than 2,000 scenarios"),
        (f"{SIMULATE}.treatment_model", "A ~ W1 + (", "treatment_model"),
        (f"{SIMULATE}.treatment_model", "A ~ W3", "no column 'W3'"),
        (f"{SIMULATE}.treatment_model", "A ~ W1 + Y", "must not contain the outcome"),
        (f"{SIMULATE}.outcome_model", "Y ~ W1", "must contain the treatment"),
        ("estimators.tmle.method", "tlme", "estimator 'tmle': unknown method"),
        ("estimators.tmle.estimand", "log_or", "needs a binary outcome"),
        ("estimators.tmle.scenarios", ["rihgt"], "Did you mean 'right'"),
        ("report", {"tables": {"t": {"estimators": ["ipw"]}}}, "unknown estimator 'ipw'"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, key, value, message):
    project = Project(tmp_path)
    *above, last = key.split(".")
    section = project.study
    for name in above:
        section = section[name]
    section[last] = value
    project.save()
    with pytest.raises(InputError, match=message):
        plan(project)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nname: b", "the key 'name' is repeated"),
        ("name: [", "not valid YAML"),
        ("", "not a study file"),
        ("name: &loop [*loop]", "more than 200,000 values"),
        ("name: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_a_malformed_file_is_named(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "study.yaml")


def test_a_treatment_with_three_values_is_refused(tmp_path):
    project = Project(tmp_path)
    project.data.loc[0, "A"] = 2
    project.save()
    with pytest.raises(InputError, match="must have two values"):
        plan(project)


def test_missing_values_ask_for_a_policy_and_are_then_counted(tmp_path):
    project = Project(tmp_path)
    project.data.loc[project.data.W1.nlargest(40).index, "Y"] = np.nan
    project.save()
    with pytest.raises(InputError, match=r"40 of 200 rows.*Y: 40.*data\.missing"):
        plan(project)
    data = plan(project, data={"missing": "complete_cases"}).provenance["data"]
    assert (data["rows_read"], data["rows_used"], data["missing"]) == (200, 160, {"Y": 40})


def test_another_scenarios_missing_values_change_nothing(tmp_path):
    project = Project(tmp_path)
    project.data["W3"] = project.data.W1.where(project.data.index > 20) ** 2
    project.study["data"]["missing"] = "complete_cases"
    project.save()
    alone = plan(project).provenance["scenarios"]["right"]
    simulate = {"treatment_model": "A ~ .", "outcome_model": "Y ~ ."}
    together = plan(project, scenarios={"wide": {"simulate": simulate}}).provenance["scenarios"]
    assert (together["right"]["truth"], together["right"]["rows"]) == (alone["truth"], 200)
    assert together["wide"]["rows"] == 179
    assert together["wide"]["simulate"]["treatment_model"] == "A ~ W1 + W2 + W3"


def test_poor_overlap_is_named_before_the_run(tmp_path):
    project = Project(tmp_path)
    project.data["A"] = (project.data.W1 > 0) & (project.data.index % 25 == 0)
    project.save()
    assert "Poor overlap" in project.plasmode("run", "study.yaml", "--dry-run")


def test_grids_and_reserved_words_name_scenarios(tmp_path):
    project = Project(tmp_path)
    simulate = project.study["scenarios"]["right"]["simulate"]
    project.study["scenarios"] = {
        "NULLNAME": {"simulate": simulate},
        "size{n}": {"simulate": simulate | {"n": [50, 100], "effect": [0, 0.5]}},
    }
    project.save()
    file = project.folder / "study.yaml"
    file.write_text(file.read_text().replace("NULLNAME", "null"))
    assert list(load_study(file).study.scenarios) == [
        *("null", "size50-effect0", "size50-effect0.5", "size100-effect0", "size100-effect0.5")
    ]


@pytest.mark.parametrize("command", ["run", "check", "report"])
def test_the_commands_give_one_line_and_keep_what_is_there(tmp_path, command):
    project = Project(tmp_path, seeds=3)
    project.results.mkdir(parents=True)
    (project.results / "summary.csv").write_text("kept")
    output = project.plasmode(command, "study.yaml", succeeds=False)
    assert output.endswith("study.yaml: unknown key 'seeds'. Did you mean 'seed'?\n")
    assert len(output.splitlines()) <= 2
    assert [path.read_text() for path in project.results.iterdir()] == ["kept"]
    assert "cannot read" in project.plasmode(command, "absent.yaml", succeeds=False)


def test_a_published_figure_for_an_unknown_estimator_is_refused(tmp_path):
    project = Project(tmp_path, report={"published": "paper.csv"})
    rows = "table,scenario,estimator,measure,published\n1,right,TMLE,bias,0\n"
    (tmp_path / "paper.csv").write_text(rows)
    with pytest.raises(InputError, match="Did you mean 'tmle'"):
        plan(project)
