import re
from dataclasses import replace

import numpy as np
import pytest
from report.synthetic import cell, results

from plasmode.report.page import render
from plasmode.report.view import View

ERRORS = np.random.default_rng(1).normal(size=60)


def sections(found):
    page = render(View(found), [])
    return dict(re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.DOTALL))


@pytest.mark.parametrize(("strength", "warned"), [(9.9, True), (10.1, False)])
def test_a_weak_instrument_is_named_beside_the_observed_estimate(strength, warned):
    recorded = {("s", "iv"): {"first_stage_f": strength}, ("s", "ols"): {"e_value": 2.531}}
    shown = sections(results(cell("iv", ERRORS), cell("ols", ERRORS), diagnostics=recorded))
    assert f">{strength}<" in shown["observed"]
    assert ">2.53<" in shown["observed"]
    assert ("the instrument is weak" in shown["observed"]) == warned
    assert ("The instrument is weak" in shown["verdict"]) == warned


def test_an_estimator_of_the_real_data_alone_is_labelled_and_never_judged():
    found = results(
        *(cell("match", ERRORS, scenario=s, estimand="conditional_log_or") for s in "st"),
        *(cell("tmle", ERRORS, scenario=s, estimand="log_or") for s in "st"),
    )
    found.provenance["study"]["estimators"] = {"match": {}, "tmle": {"observed_only": True}}
    shown = sections(replace(found, estimates=found.estimates.query("estimator == 'match'")))
    assert "tmle" not in shown["verdict"] + shown["performance"]
    assert re.search(r"On the real data only[^.]*tmle", shown["methods"])
    expected = ["odds ratio given all covariates", "marginal odds ratio", "nearer 1", ">s and t<"]
    assert [text for text in expected if text not in shown["observed"]] == []


def test_the_methods_name_the_roles_and_only_the_truths_in_use():
    found = results(cell("a", ERRORS, estimand="matched_att", truth=ERRORS[::-1]))
    found.provenance["data"] |= {"instrument": "distance", "cluster": "ward", "surrogates": 30000}
    found.provenance["scenarios"]["s"]["truth"] = {"ate": 1.234}
    text = sections(found)["methods"]
    expected = [
        "variable distance",
        "by ward",
        "30,000 surrogate",
        "own true value in each replicate",
    ]
    assert [phrase for phrase in expected if phrase not in text] == []
    assert "1.234" not in text


def test_flagged_estimates_are_counted_with_their_reason():
    shown = sections(results(cell("a", ERRORS, flagged=np.arange(60) < 6)))
    assert re.search(r"did not converge.*6 of 60", shown["failures"], re.DOTALL)
    assert "a (10.0% in s)" in shown["verdict"]


@pytest.mark.parametrize("blind", [False, True])
def test_a_blind_page_hides_the_measures_that_carry_the_truth(blind):
    measures = ["median_estimate", "relative_bias", {"diagnostic": "e_value", "label": "Evalue"}]
    report = {"tables": {"1": {"measures": measures}, "2": {"truth": "ate"}}}
    recorded = {("s", "a"): {"e_value": 2.531}}
    found = results(cell("a", ERRORS), report=report, blind=blind, diagnostics=recorded)
    page = "".join(sections(found).values())
    telling = ["Median estimate", "Relative bias", "Evalue", "E-value", "Table 2"]
    assert [text in page for text in telling] == [not blind] * len(telling)


def test_many_scenarios_and_columns_leave_the_page_short():
    found = results(*(cell("a", ERRORS[:3], scenario=f"s{i}") for i in range(45)))
    found.provenance["data"]["missing"] = {f"gene{i}": 1 for i in range(30000)}
    for name, record in found.provenance["scenarios"].items():
        record["method"] = f"The mechanism of {name}."
    shown = sections(found)
    assert shown["methods"].count("The mechanism of") == 2
    assert shown["scenarios"].count("The mechanism of") == 45
    assert "first 5,000 of 30,000 rows" in shown["data"]
    unfolded = re.sub(
        r"<details>.*?</details>", "", shown["data"] + shown["performance"], flags=re.DOTALL
    )
    assert "<table" not in unfolded
