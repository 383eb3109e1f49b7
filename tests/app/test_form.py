"""From the page's fields to a study, and the checks that follow her typing."""

import os
from pathlib import Path

import pytest
import yaml
from cohorts import OUTCOME, TREATMENT, base
from hypothesis import given, settings
from hypothesis import strategies as st

from plasmode.app.folders import Home
from plasmode.app.form import ESTIMATORS, FORMULAS, Form
from plasmode.app.inspection import inspect
from plasmode.app.page import on_the_page
from plasmode.errors import InputError
from plasmode.estimators.registry import build_method
from plasmode.pipeline.plan import plan_study
from plasmode.study.load import load_study

BASE = {"treatment": "A", "outcome": "Y", "flexible": False}
BASE |= {"simulate_treatment": TREATMENT, "simulate_outcome": OUTCOME}


def form(**fields):
    return Form.parse(BASE | fields)


def written(**fields):
    return yaml.safe_load(form(**fields).study_text("demo", {"path": "a.csv"}))


def upload(folder, content, name="cohort.csv"):
    home = Home(folder)
    home.scratch.mkdir(exist_ok=True)
    (home.scratch / "0").write_bytes(content)
    home.open_upload(home.scratch / "0", name)
    return home.current()


def plan(cohort, form):
    cohort.study.write_text(cohort.study_text(form))
    return plan_study(load_study(cohort.study), cohort.path / "results")


@pytest.fixture
def cohort(tmp_path):
    frame = base(100).assign(gappy=[None, *range(99)], note=["x", *range(99)])
    return upload(tmp_path, frame.to_csv(index=False).encode())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"\n\r\t :#&*!|>'\"%@`{}[],?-~é\u2028", "null", "\nname: x"])))
def test_text_stays_one_value_in_the_study_file(pieces):
    text = f"{''.join(pieces)}1"
    study = written(treatment=text, sheet=text, categorical=[text], estimate_outcome=text)
    expected = written(sheet="x", categorical=["x"], estimate_outcome="x")
    expected["data"] |= {"treatment": text, "sheet": text, "categorical": [text]}
    expected["scenarios"]["regression"]["estimate"]["outcome_model"] = text.strip()
    assert study == expected


def test_every_box_is_an_estimator_of_the_engine():
    estimators = written(estimators=list(ESTIMATORS), repeats=3, estimand="att")["estimators"]
    methods = {label: build_method(keys.pop("method"), keys) for label, keys in estimators.items()}
    assert len({method.describe() for method in methods.values()}) == len(ESTIMATORS) + 2
    assert {tuple(method.estimand) for method in methods.values()} == {("att",)}
    assert (methods["dc-tmle-nonsmooth"].repeats, methods["cf-tmle"].repeats) == (3, 1)


@pytest.mark.parametrize(("kind", "truth"), [("chosen", 2.5), ("none", 0)])
def test_the_effect_reaches_the_truth(cohort, kind, truth):
    planned = plan(cohort, form(effect_kind=kind, effect=2.5, estimators=["ipw"]))
    assert planned.provenance["scenarios"]["regression"]["truth"]["ate"] == pytest.approx(truth)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"outcome": ""}, "step 1"),
        ({"simulate_outcome": " "}, "both simulation formulas"),
        ({"estimators": None}, "at least one estimator"),
        ({"effect_kind": "chosen"}, "size of the true effect"),
        ({"replicates": 2.5}, "Replicates must be a whole number"),
        ({"seed": None}, "seed must be a whole number"),
        ({"estimators": ["dc-tmle"], "repeats": 0}, "Repeats must be"),
    ],
)
def test_an_unfinished_form_says_what_it_lacks(fields, message):
    with pytest.raises(InputError, match=message):
        written(**fields)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("simulate_treatment", "A ~ W1 + Y", "This formula must not contain the outcome"),
        ("estimate_treatment", "W1 ~ W2", "must have the treatment, 'A', left of the ~"),
        ("simulate_outcome", "Y ~ W1", "must contain the treatment"),
        ("estimate_outcome", "Y ~ A + log(W1)", "log(W1) is not finite"),
        ("estimate_outcome", "Y ~ A + note", "list it under “Codes for missing”"),
        ("estimate_outcome", "Y ~ A + system('ls')", "system"),
    ],
)
def test_each_formula_gets_its_own_error(cohort, name, text, message):
    found = inspect(cohort, form(**{name: text})).formulas
    assert message in on_the_page(found.pop(name))
    assert found and not any(isinstance(other, InputError) for other in found.values())


def test_missing_values_are_counted_and_never_dropped_unasked(cohort):
    gappy = form(estimate_treatment="A ~ W1 +\n gappy", estimators=["ipw"])
    assert inspect(cohort, gappy).missing == {"gappy": 1}
    with pytest.raises(InputError) as refusal:
        plan(cohort, gappy)
    assert on_the_page(refusal.value).endswith("Choose what to do with them in step 2.")


@pytest.mark.parametrize(
    ("given", "kept"),
    [("../../a.csv", ".._.._a.csv"), ("~root.csv", "_root.csv"), ("a\nb\0.CSV", "a_b_.CSV")],
)
def test_an_upload_stays_in_its_folder(tmp_path, given, kept):
    cohort = upload(tmp_path, base(50).to_csv(index=False).encode(), given)
    assert cohort.path.parent == tmp_path and (cohort.path / kept).is_file()
    assert plan(cohort, form(estimators=["ipw"])).provenance["data"]["source"] == kept


@pytest.mark.parametrize("name", ["Snakefile", "study.yaml", "yaml.py", ".csv", "a" * 300 + ".csv"])
def test_an_upload_cannot_pass_for_a_file_of_the_workflow(tmp_path, name):
    with pytest.raises(InputError):
        upload(tmp_path, b"a,b\n1,2\n", name)


def test_a_corrected_file_keeps_her_settings_and_the_earlier_copy(tmp_path):
    first = upload(tmp_path, b"A,Y\n1,2\n")
    first.save(form(seed=9))
    second = upload(tmp_path, b"A,Y\n1,3\n")
    assert second != first and second.form() == first.form() == form(seed=9)


_H5 = "(VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)"
_F40 = " + ".join(f"VAR_{i}" for i in range(1, 41))


@pytest.mark.parametrize(
    ("simulated", "estimated", "terms"),
    [("VAR_1 + VAR_2", "VAR_1 + VAR_2", 2), (f"{_H5}^2 + {_F40}", f"{_H5} + {_F40}", 51)],
    ids=["the original app's defaults", "the paper's A.no.int"],
)
def test_a_refine2_file_and_its_four_formulas_work_unchanged(tmp_path, simulated, estimated, terms):
    file = Path(os.environ.get("PLASMODE_DATA", ""), "plas_data.csv")
    if not file.is_file():
        pytest.skip("plas_data.csv is not in PLASMODE_DATA")
    cohort = upload(tmp_path, file.read_bytes(), file.name)
    texts = [f"{s} {rest}" for rest in (simulated, estimated) for s in ("A ~ 1 +", "Y ~ 1 + A +")]
    hers = form(**dict(zip(FORMULAS, texts, strict=True)), effect_kind="chosen", effect=6.6)
    found = inspect(cohort, hers)
    assert [len(found.formulas[name].terms) for name in FORMULAS[:2]] == [terms, terms + 1]
    scenario = plan(cohort, hers).provenance["scenarios"]["regression"]
    assert scenario["rows"] == 1178 and scenario["truth"]["ate"] == pytest.approx(6.6)
    assert ":" not in scenario["estimate"]["outcome_model"]


def test_a_code_for_missing_can_have_a_decimal_comma():
    assert form(na="-9,9; 99,-1, n.a.", decimal=",").reading()["na"] == ["-9,9", "99", "-1", "n.a."]
    assert form(na="9,99").reading()["na"] == ["9", "99"]
