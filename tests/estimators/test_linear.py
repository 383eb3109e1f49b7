"""Regression, weighting, stratification and two-stage least squares against R and known truths."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.formula.api as smf
from cohorts import CURVED, OUTCOME, TREATMENT, base, curved, hospitals
from scipy import stats

import plasmode
from plasmode.estimators.linear.e_value import e_value, e_values
from plasmode.estimators.variance import standard_error

R = json.loads((Path(__file__).parents[1] / "reference" / "linear.json").read_text())
METHODS = {
    "ols": {"method": "ols"},
    "iptw": {"method": "iptw"},
    "stratified": {"method": "stratified"},
    "plain": {"method": "2sls", "adjust": False},
    "adjusted": {"method": "2sls"},
}
ERRORS = [
    (name, se)
    for name in METHODS
    for se in ("robust", "hc0", "classical", "clustered")
    if se in R[name] and (name, se) != ("iptw", "classical")
]


def with_equal_wards():
    return hospitals().head(900).assign(ward=np.arange(900) // 30)


def on_hospitals(data=None, **settings):
    data = with_equal_wards() if data is None else data
    return plasmode.estimate(data, TREATMENT, OUTCOME, instrument="Z", **settings)


@pytest.mark.parametrize(("name", "se"), ERRORS)
def test_estimates_and_errors_are_those_of_r(name, se):
    found = on_hospitals(
        **METHODS[name], **{"cluster": "ward"} if se == "clustered" else {"se": se}
    )
    assert (found.estimate, found.se) == pytest.approx((R[name]["estimate"], R[name][se]), rel=1e-7)
    critical = stats.t(29).ppf(0.975) if se == "clustered" else stats.norm.ppf(0.975)
    assert found.upper == pytest.approx(found.estimate + critical * found.se)


@pytest.mark.parametrize("name", ["plain", "adjusted"])
def test_the_first_stage_f_is_that_of_ivreg(name):
    found = on_hospitals(**METHODS[name])
    assert found.diagnostics["first_stage_f"] == pytest.approx(R[name]["f"])
    assert not found.caution


def test_unequal_clusters_get_the_jackknife():
    data = hospitals()
    left_out = [data.Y[data.site != site].mean() - data.Y.mean() for site in range(40)]
    se, df = standard_error(data.Y.to_numpy(), data.site.to_numpy())
    assert se == pytest.approx(np.sqrt(39 * np.mean(np.square(left_out))))
    assert 30 < df < 39


def test_an_instrument_of_few_clusters_is_not_called_strong():
    data = with_equal_wards().assign(site=lambda d: d.ward, Z=lambda d: d.ward % 2)
    first = smf.ols("A ~ Z + W1 + W2", data).fit(cov_type="cluster", cov_kwds={"groups": data.site})
    found = on_hospitals(data, method="2sls", cluster="site")
    assert found.diagnostics["first_stage_f"] == pytest.approx(first.tvalues["Z"] ** 2, rel=0.01)
    assert "weak" in found.caution


def test_with_interactions_regression_gives_the_average_effect():
    found = plasmode.estimate(curved(), *CURVED, "ols", se="hc0")
    expected = plasmode.estimate(curved(), *CURVED, "gcomp")
    assert (found.estimate, found.se) == pytest.approx((expected.estimate, expected.se))


def test_intervals_cover_when_the_effect_varies():
    simulation = plasmode.Simulation(curved(600), *CURVED)
    estimators = {name: METHODS[name] for name in ("ols", "iptw", "stratified")}
    summary = plasmode.summarise(simulation.run(estimators, 300)).set_index("measure")
    assert (summary.loc["bias"].value.abs() < 3 * summary.loc["bias"].mcse).all()
    assert summary.loc["coverage"].value.between(0.91, 0.985).all()


def test_stratification_allows_for_an_effect_that_the_formula_holds_constant():
    def study(seed):
        data = base(1000, seed, mean=lambda a, w1, w2: a * (1 + 2 * w1) + w2)
        found = plasmode.estimate(data, TREATMENT, OUTCOME, "stratified")
        return found.estimate, found.se

    estimates, errors = np.transpose([study(seed) for seed in range(150)])
    assert errors.mean() == pytest.approx(estimates.std(), rel=0.13)


def test_e_values():
    outcome = np.array([-1.0, 0.0, 1.0])
    found = e_values(plasmode.Estimate(-0.5, 0.25), SimpleNamespace(outcome=outcome, binary=False))
    assert found == pytest.approx({"e_value": 2.53, "e_value_interval": 1.11}, abs=0.005)
    assert [e_value(3.9), e_value(1 / 3.9)] == pytest.approx([7.26, 7.26], abs=0.005)

    data = base(binary=True)
    risks = data.groupby("A").Y.mean()
    found = plasmode.estimate(data, "A ~ 1", "Y ~ A", "ols").diagnostics
    assert found["e_value"] == pytest.approx(e_value(risks[1] / risks[0]))
    assert 1 < found["e_value_interval"] < found["e_value"]
    spans_zero = plasmode.estimate(data.assign(Y=data.W2), "A ~ 1", "Y ~ A", "ols")
    assert spans_zero.diagnostics["e_value_interval"] == 1


@pytest.mark.parametrize(
    ("data", "outcome", "method", "reason"),
    [
        (base(slope=12), OUTCOME, "stratified", "stratum 1: it holds only one arm"),
        (base().assign(B=lambda d: 2 * d.A), "Y ~ A + B", "ols", "cannot tell"),
        (base(), "Y ~ A + Z", "2sls", "instrument does not vary"),
        (base().assign(g=lambda d: (d.W1 > 1) * (1 - d.A)), "Y ~ A * g", "iptw", "cannot tell"),
    ],
)
def test_what_cannot_be_estimated_fails_with_its_reason(data, outcome, method, reason):
    with pytest.raises(plasmode.EstimationError, match=reason):
        plasmode.estimate(data.assign(Z=data.W2 > 0), TREATMENT, outcome, method, instrument="Z")


def test_two_stages_need_an_instrument():
    with pytest.raises(plasmode.InputError, match=r"needs data\.instrument"):
        plasmode.estimate(base(), TREATMENT, OUTCOME, "2sls")
