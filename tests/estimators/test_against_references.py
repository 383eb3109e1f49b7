"""Estimates and SEs against R, the textbook, statsmodels and plain reimplementations."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from cohorts import OUTCOME, TERMS, TREATMENT, base, curved
from scipy.special import expit, logit

import plasmode
from plasmode.cohort.datasets import read_dataset
from plasmode.learners.folds import assign_folds
from plasmode.streams import stream

R = json.loads((Path(__file__).parents[1] / "reference" / "estimators.json").read_text())


def on_nhefs(method, outcome="wt82_71 ~ qsmk + qsmk:smokeintensity", **settings):
    models = f"qsmk ~ {TERMS}", f"{outcome} + {TERMS}"
    return plasmode.estimate(read_dataset("nhefs"), *models, method, **settings)


def assert_like(found, expected, within=1e-6):
    assert found.estimate == pytest.approx(expected["estimate"], abs=within)
    assert found.se == pytest.approx(expected["se"], abs=within)


def test_textbook_figures():
    assert_like(on_nhefs("ipw", se="fixed"), {"estimate": 3.44054, "se": 0.52549}, 5e-6)
    assert on_nhefs("gcomp").estimate == pytest.approx(3.51737, abs=5e-6)


@pytest.mark.parametrize(
    ("name", "method", "settings"),
    [
        ("ipw", "ipw", {"se": "fixed"}),
        ("ipw_truncated", "ipw", {"se": "fixed", "truncate": 5}),
        ("ipw_att", "ipw", {"se": "fixed", "estimand": "att"}),
        ("aipw", "aipw", {}),
    ],
)
def test_nhefs_matches_r(name, method, settings):
    assert_like(on_nhefs(method, **settings), R[name])


def test_tmle_matches_r():
    assert_like(on_nhefs("tmle"), R["tmle"]["ate"])
    assert_like(on_nhefs("tmle", targeting="weighted"), R["tmle_weighted"]["ate"])


def test_tmle_matches_r_where_the_bound_binds():
    found = plasmode.estimate(base(slope=3), TREATMENT, "Y ~ A + W2", "tmle")
    assert found.diagnostics["share_clipped"] > 0.2
    assert_like(found, R["tmle_steep"]["ate"], 1e-5)


def test_binary_tmle_matches_r():
    found = on_nhefs("tmle", "death ~ qsmk", estimand=["ate", "log_rr", "log_or"])
    for name, answer in found.items():
        assert_like(answer, R["tmle_death"][name], 2e-5)


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("tmle", "wt82_71 ~ qsmk + qsmk:smokeintensity"), ("tmle_death", "death ~ qsmk")],
)
def test_att_is_close_to_r(name, outcome):
    """R's tmle also trims controls and updates the score, so the two agree only to first order."""
    found, expected = on_nhefs("tmle", outcome, estimand="att"), R[name]["att"]
    assert found.estimate == pytest.approx(expected["estimate"], abs=0.2 * expected["se"])
    assert found.se == pytest.approx(expected["se"], rel=0.02)


def stacked_se(equations, solution, contrast):
    """The sandwich of a set of estimating equations, with a numerical derivative."""
    steps = np.eye(len(solution)) * 1e-6
    slopes = [(equations(solution + h) - equations(solution - h)).mean(0) / 2e-6 for h in steps]
    influence = equations(solution) @ np.linalg.inv(slopes)
    gradient = [(contrast(solution + h) - contrast(solution - h)) / 2e-6 for h in steps]
    return np.sqrt(np.mean((influence @ gradient) ** 2) / len(influence))


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_ipw_se_allows_for_the_fitted_score(estimand):
    data = base(mean=lambda a, w1, w2: a + 5 * w1)
    a, y, x = data.A.to_numpy(), data.Y.to_numpy(), sm.add_constant(data[["W1", "W2"]].to_numpy())

    def weights(beta):
        g = expit(x @ beta)
        tilt = g if estimand == "att" else 1
        return (1 - a) * tilt / (1 - g), a * tilt / g

    def equations(theta):
        arms = [w * (y - mean) for w, mean in zip(weights(theta[:3]), theta[3:], strict=True)]
        return np.column_stack([x * (a - expit(x @ theta[:3]))[:, None], *arms])

    beta = sm.Logit(a, x).fit(disp=0).params
    solution = np.r_[beta, [np.average(y, weights=w) for w in weights(beta)]]
    se = stacked_se(equations, solution, lambda theta: theta[4] - theta[3])
    found = plasmode.estimate(data, TREATMENT, OUTCOME, "ipw", estimand=estimand)
    assert_like(found, {"estimate": solution[4] - solution[3], "se": se})


@pytest.mark.parametrize("estimand", ["ate", "att", "log_rr", "log_or"])
def test_gcomp_se_is_the_sandwich(estimand):
    data = curved(binary=True)
    a, y, w = data.A.to_numpy(), data.Y.to_numpy(), data.W1.to_numpy()
    x0, x1, x = (np.column_stack([np.ones(len(w)), t * w**0, w, t * w]) for t in (0, 1, a))
    target = a if estimand == "att" else np.ones(len(a))
    link = {"log_rr": np.log, "log_or": logit}.get(estimand, float)

    def equations(theta):
        arms = [target * (expit(z @ theta[:4]) - m) for z, m in ((x0, theta[4]), (x1, theta[5]))]
        return np.column_stack([x * (y - expit(x @ theta[:4]))[:, None], *arms])

    def contrast(theta):
        return link(theta[5]) - link(theta[4])

    beta = sm.Logit(y, x).fit(disp=0).params
    solution = np.r_[beta, [np.average(expit(z @ beta), weights=target) for z in (x0, x1)]]
    found = plasmode.estimate(data, TREATMENT, "Y ~ A * W1", "gcomp", estimand=estimand)
    expected = {"estimate": contrast(solution), "se": stacked_se(equations, solution, contrast)}
    assert_like(found, expected)


def plain_fits(data, rows, for_treatment, for_outcome):
    w = sm.add_constant(data[["W1", "W2"]].to_numpy())
    a, y = data.A.to_numpy(), data.Y.to_numpy()
    g = sm.Logit(a[for_treatment], w[for_treatment]).fit(disp=0).predict(w[rows])
    beta = sm.OLS(y[for_outcome], np.c_[a, w][for_outcome]).fit().params
    m0 = w[rows] @ beta[1:]
    return a[rows], y[rows], np.clip(g, 0.3, 0.7), m0, m0 + beta[0]


def scores(a, y, g, m0, m1):
    return m1 - m0 + a * (y - m1) / g - (1 - a) * (y - m0) / (1 - g)


def folds_of(data, crossfit, count, repeat):
    rng = stream(1, 0, crossfit, repeat, "split")
    return assign_folds(np.arange(len(data)), count, rng, [data.A.to_numpy()])


@pytest.mark.parametrize("method", ["aipw", "tmle"])
def test_double_crossfit_follows_the_papers_recipe(method):
    data = base()
    low, span = data.Y.min(), np.ptp(data.Y)

    def target(a, y, g, m0, m1):
        q0, q1 = (logit(np.clip((m - low) / span, 0.005, 0.995)) for m in (m0, m1))
        h = a / g - (1 - a) / (1 - g)
        model = sm.GLM((y - low) / span, h, sm.families.Binomial(), offset=np.where(a, q1, q0))
        [step] = model.fit(tol=1e-12).params
        return a, y, g, low + span * expit(q0 - step / (1 - g)), low + span * expit(q1 + step / g)

    estimates, variances = [], []
    for repeat in range(5):
        fold = folds_of(data, "double", 3, repeat)
        parts = [plain_fits(data, *(fold == (k + j) % 3 for j in range(3))) for k in range(3)]
        terms = [scores(*(target(*part) if method == "tmle" else part)) for part in parts]
        estimates.append(np.mean([t.mean() for t in terms]))
        variances.append(np.mean([t.var(ddof=1) for t in terms]) / len(data))
    median = np.median(estimates)
    se = np.sqrt(np.median(variances + (estimates - median) ** 2))
    settings = {"targeting": "single"} if method == "tmle" else {}
    found = plasmode.estimate(
        data, TREATMENT, OUTCOME, method, crossfit="double", bound=0.3, **settings
    )
    assert_like(found, {"estimate": median, "se": se})


def test_kfold_solves_once_on_the_pooled_predictions():
    data = base()
    fold = folds_of(data, "kfold", 4, 0)
    terms = np.hstack(
        [scores(*plain_fits(data, fold == k, fold != k, fold != k)) for k in range(4)]
    )
    found = plasmode.estimate(
        data, TREATMENT, OUTCOME, "aipw", crossfit="kfold", splits=4, bound=0.3
    )
    assert_like(found, {"estimate": terms.mean(), "se": terms.std(ddof=1) / len(terms) ** 0.5})
