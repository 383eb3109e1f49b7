"""A change reruns exactly what it affects."""

import json
import os
import shutil

import pytest
from studies import ROOT, Project, assert_same


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("original"))
    project.study["estimators"]["own"] = {"method": "plugins:difference"}
    project.data["unused"] = 1.0
    project.save()
    project.plasmode("run", "study.yaml")
    return project


@pytest.fixture
def project(original, tmp_path):
    shutil.copytree(original.folder, tmp_path / "copy")
    copy = Project(tmp_path / "copy", **json.loads(json.dumps(original.study)))
    copy.data = original.data.copy()
    return copy


def new_cells(project, *arguments):
    before = project.cells_computed()
    project.save()
    project.run(*arguments)
    return project.cells_computed() - before


def test_more_replicates_compute_only_the_new_ones(project, original):
    project.study["replicates"] = 6
    assert new_cells(project) == 2 * 3
    assert_same(
        project.estimates().query("replicate <= 4").reset_index(drop=True), original.estimates()
    )


def test_another_estimator_or_scenario_computes_only_itself(project):
    project.study["estimators"]["gcomp"] = {"method": "gcomp", "crossfit": "kfold"}
    assert new_cells(project) == 4
    simulate = project.study["scenarios"]["right"]["simulate"]
    project.study["scenarios"]["null"] = {"simulate": simulate | {"effect": 0}, "replicates": 1}
    assert new_cells(project) == 4


def test_a_removed_estimator_leaves_the_tables_and_can_come_back(project, original):
    removed = project.study["estimators"].pop("own")
    assert new_cells(project) == 0
    assert set(project.estimates().estimator) == {"aipw", "tmle"}
    project.study["estimators"]["own"] = removed
    assert new_cells(project) == 0
    assert_same(project.estimates(), original.estimates())


def test_a_setting_reruns_its_own_estimator(project):
    project.study["estimators"]["tmle"]["bound"] = 0.3
    assert new_cells(project) == 4


def test_a_formula_reruns_its_scenario(project, original):
    project.study["scenarios"]["right"]["estimate"] = {"outcome_model": "Y ~ A + W1"}
    assert new_cells(project) == 12
    assert project.estimates().estimate[0] != original.estimates().estimate[0]


def test_names_packing_and_the_saving_of_the_file_rerun_nothing(project):
    study = project.study
    study["scenarios"] = {"renamed": study["scenarios"]["right"]}
    study["estimators"] = {f"{k}2": v for k, v in reversed(study["estimators"].items())}
    study["estimators"]["tmle2"] |= {"library": ["glm"], "folds": 5}
    study["replicates_per_job"] = None
    study["data"]["path"] = "cohort.parquet"
    project.data.assign(unused=2.0).iloc[:, ::-1].to_parquet(project.folder / "cohort.parquet")
    project.save()
    assert not {"draw", "estimate", "fit_observed"} & set(project.jobs_due())


def test_changed_data_rerun_even_with_an_old_date(project, original):
    project.data.loc[0, "Y"] += 1
    project.save()
    os.utime(project.folder / "cohort.csv", (0, 0))
    shutil.rmtree(project.folder / ".snakemake")
    project.run()
    assert (project.estimates().estimate != original.estimates().estimate).all()


def test_overrides_are_marked_partial_and_discard_nothing(project, original):
    project.save()
    project.plasmode("run", "study.yaml", "--config", "replicates=2", "only=right/t*")
    assert project.estimates()[["estimator", "replicate"]].values.tolist() == [
        ["tmle", 1],
        ["tmle", 2],
    ]
    assert all("artial" in table.read_text() for table in project.results.glob("tables/*"))
    assert new_cells(project) == 0
    assert_same(project.estimates(), original.estimates())


def test_a_users_edited_code_reruns_their_estimator(project):
    module = project.folder / "plugins.py"
    module.write_text(module.read_text().replace("shift=0.0", "shift=1.0"))
    assert new_cells(project) == 4


@pytest.mark.parametrize(
    ("file", "addition", "cells", "reports"),
    [
        ("estimators/tmle.py", "EDITED = True", 4, True),
        ("estimators/tmle.py", "# a comment", 0, False),
        ("learners/glm.py", "EDITED = True", 8, True),
        ("learners/forest.py", "EDITED = True", 0, False),
        ("generators/plasmode.py", "EDITED = True", 12, True),
        ("report/build.py", "EDITED = True", 0, True),
    ],
)
def test_our_edited_code_reruns_what_it_computes(project, tmp_path, file, addition, cells, reports):
    library = tmp_path / "checkout" / "src"
    shutil.copytree(ROOT / "src", library, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "Snakefile", "workflow", "profiles":
        (library.parent / name).symlink_to(ROOT / name)
    with (library / "plasmode" / file).open("a") as source:
        source.write(f"\n{addition}\n")
    project.environment["PYTHONPATH"] = str(library)
    project.study["replicates_per_job"] = None
    project.save()
    due = project.jobs_due()
    assert due.get("estimate", 0) == cells
    assert "write_report" in due or not reports


def test_two_studies_in_one_folder_run_at_once(project, original):
    project.save()
    other = (
        (project.folder / "study.yaml").read_text().replace("name: demo", "name: other\nseed: 2")
    )
    (project.folder / "other.yaml").write_text(other)
    with project.start("run", "other.yaml", "results/other/estimates.parquet") as second:
        project.run("--config", "replicates=5")
        output = second.communicate()[0]
    assert second.returncode == 0, output
    assert_same(
        project.estimates().query("replicate < 5").reset_index(drop=True), original.estimates()
    )


def test_outputs_of_two_versions_of_a_study_are_never_read_together(project):
    project.study["scenarios"]["right"]["estimate"] = {"outcome_model": "Y ~ A"}
    project.save()
    assert "nothing to report" in project.plasmode("report", "study.yaml", succeeds=False)
    assert len(project.estimates()) == 12
    project.plasmode("run", "study.yaml", "--config", "seed=1", "observed")
    assert "different versions" in project.plasmode("report", "results/demo", succeeds=False)
