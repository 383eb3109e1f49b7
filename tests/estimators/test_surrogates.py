"""The methods for surrogate markers, against statsmodels, algebra and known truths."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cohorts import OUTCOME, TREATMENT, base
from scipy.special import expit

import plasmode
from plasmode import EstimationError, InputError
from plasmode.estimators import fits
from plasmode.estimators.surrogates import hima
from plasmode.learners.mcp import mcp_path

METHODS = ["dr_surrogate", "freedman", "hima"]


def people(n=400, seed=0, markers=4, effect=1.0):
    """Half of the total effect, which is twice `effect`, passes through the first marker."""
    data = base(n, seed, mean=lambda a, w1, w2: effect * a + w1 + w2)
    rng = np.random.default_rng(seed + 1)
    s = rng.normal(size=(n, markers))
    s[:, 0] += effect * data.A + data.W2
    data["Y"] += s[:, 0]
    return pd.concat([data, pd.DataFrame(s).add_prefix("S")], axis=1)


def estimate(data, method="dr_surrogate", **settings):
    return plasmode.estimate(data, TREATMENT, OUTCOME, method, surrogates="S*", **settings)


@pytest.fixture
def splits(monkeypatch):
    made, split = [], fits.split
    monkeypatch.setattr(fits, "split", lambda *given: made.append(split(*given)) or made[-1])
    return made


def scores(data, parts, terms, bound):
    found = pd.Series(np.nan, data.index)
    for part in parts:
        test, train = data.iloc[part.rows], data.drop(part.rows)
        e = smf.logit(f"A ~ {terms}", train).fit(disp=0).predict(test).clip(bound, 1 - bound)
        m0, m1 = (smf.ols(f"Y ~ {terms}", arm).fit().predict(test) for _, arm in train.groupby("A"))
        found[part.rows] = (
            m1 - m0 + test.A * (test.Y - m1) / e - (1 - test.A) * (test.Y - m0) / (1 - e)
        )
    return found


def by_hand(data, parts, bound, clusters=None):
    u, v = (scores(data, parts, terms, bound) for terms in ("W1 + W2", "W1 + W2 + S0 + S1"))
    ratio = v.mean() / u.mean()
    robust = {} if clusters is None else {"cov_type": "cluster", "cov_kwds": {"groups": clusters}}

    def se(values):
        return sm.OLS(values, np.ones(len(u))).fit(**robust).bse.iloc[0]

    return {
        "ate": (u.mean(), se(u)),
        "residual_effect": (v.mean(), se(v)),
        "proportion_explained": (1 - ratio, se(v - ratio * u) / abs(u.mean())),
    }


@pytest.mark.parametrize("clustered", [False, True])
def test_scores_stay_with_their_rows_and_share_one_split(splits, clustered):
    data = people(markers=2).assign(site=np.arange(400) % 25)
    found = estimate(data, library="glm", bound=0.15, **({"cluster": "site"} if clustered else {}))
    for name, expected in by_hand(data, splits[0], 0.15, data.site if clustered else None).items():
        assert (found[name].estimate, found[name].se) == pytest.approx(expected)
        assert found[name].df == (24 if clustered else None)
    assert len(splits[0]) == 4
    diagnostics = found["ate"].diagnostics
    assert diagnostics["surrogate_share_clipped"] > diagnostics["share_clipped"]


def test_repeats_take_the_median_of_the_proportions(splits):
    data = people(markers=2)
    found = estimate(data, library="glm", bound=0, repeats=3, estimand="proportion_explained")
    shares, errors = np.array([by_hand(data, p, 0)["proportion_explained"] for p in splits]).T
    assert len(set(shares)) == 3
    assert found.estimate == pytest.approx(np.median(shares))
    assert found.se**2 == pytest.approx(np.median(errors**2 + (shares - np.median(shares)) ** 2))


@pytest.mark.parametrize("method", METHODS)
def test_defaults_recover_the_truth(method):
    found = estimate(people(2000), method)
    assert found["ate"].estimate == pytest.approx(2, abs=0.2)
    assert found["residual_effect"].estimate == pytest.approx(1, abs=0.2)
    assert found["proportion_explained"].estimate == pytest.approx(0.5, abs=0.07)
    assert not any(answer.caution for answer in found.values())


def test_a_binary_outcome_gives_risk_differences():
    data = people(3000)
    risk = expit(data.S0 + data.W1)
    data["Y"] = (np.random.default_rng(5).random(3000) < risk).astype(float)
    found = estimate(data, library="glm")
    assert abs(found["residual_effect"].estimate) < 2.5 * found["residual_effect"].se
    assert 0.1 < found["ate"].estimate < 0.2


@pytest.mark.parametrize("method", METHODS)
def test_the_share_of_a_doubtful_effect_is_flagged(method):
    found = estimate(people(effect=0), method)
    assert "total effect may be 0" in found["proportion_explained"].caution
    assert not found["ate"].caution


def test_markers_that_reveal_the_arm_are_flagged():
    found = estimate(people(effect=10))
    assert "extrapolation" in found["residual_effect"].caution
    assert not found["ate"].caution


def test_more_markers_than_rows_are_flagged():
    found = estimate(people(80, markers=81), library={"relaxed_lasso": {"folds": 3}})
    assert "markers outnumber rows" in found["residual_effect"].caution


def test_least_squares_is_barred_where_it_would_interpolate():
    data = people(60, markers=40)
    with pytest.raises(EstimationError, match=r"with markers.*too few for 42 columns"):
        estimate(data, treatment_library="mean", outcome_library="glm")
    with pytest.raises(EstimationError, match="too few for the covariates and 56 markers"):
        estimate(people(60, markers=56), "freedman")
    diagnostics = estimate(data, library=["glm", "mean"])["ate"].diagnostics
    assert diagnostics["weight/outcome with markers/glm"] == 0
    assert diagnostics["weight/outcome/glm"] > 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "hima"},
        {"splits": 2, "library": {"relaxed_lasso": {"folds": 3}}},
        {"splits": 2, "folds": 2, "library": ["ridge", "svm"], "treatment_library": ["lda", "qda"]},
    ],
)
def test_wide_data_need_no_square_matrix(settings):
    estimate(people(40), **settings)
    data = people(40, markers=3000)
    tracemalloc.start()
    estimate(data, **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2 * 8 / 2


@pytest.mark.parametrize("method", METHODS)
def test_surrogates_must_be_named(method):
    with pytest.raises(InputError, match=r"data\.surrogates"):
        plasmode.estimate(people(), TREATMENT, OUTCOME, method)


@pytest.mark.parametrize("clustered", [False, True])
def test_freedman_matches_statsmodels(clustered):
    data = people(markers=2).assign(site=np.arange(400) % 25)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": data.site}}
    found = estimate(data, "freedman", **({"cluster": "site"} if clustered else {}))
    for name, formula in ("ate", OUTCOME), ("residual_effect", f"{OUTCOME} + S0 + S1"):
        fit = smf.ols(formula, data).fit(
            use_t=True, **(robust if clustered else {"cov_type": "HC1"})
        )
        assert [found[name].lower, found[name].upper] == pytest.approx(
            list(fit.conf_int().loc["A"])
        )
    share = 1 - found["residual_effect"].estimate / found["ate"].estimate
    assert found["proportion_explained"].estimate == pytest.approx(share)


def test_freedmans_standard_error_matches_the_jackknife():
    data = people(markers=2)
    x = sm.add_constant(data[["A", "W1", "W2", "S0", "S1"]]).to_numpy()
    shares = []
    for keep in ~np.eye(400, dtype=bool):
        total, residual = (np.linalg.lstsq(x[keep, :k], data.Y[keep])[0][1] for k in (4, 6))
        shares.append(1 - residual / total)
    found = estimate(data, "freedman")["proportion_explained"]
    assert found.se == pytest.approx(np.sqrt(399 * np.var(shares)), rel=0.03)


def test_hima_sums_the_paths_of_the_markers_that_it_selects():
    data = people(markers=8)
    data["S7"] += data.A
    data["Y"] -= 2 * data.S7
    found = estimate(data, "hima")
    assert found["ate"].diagnostics["markers_selected"] == 2
    slopes = smf.ols(f"{OUTCOME} + S0 + S7", data).fit().params
    paths = [slopes[s] * smf.ols(f"{s} ~ A + W1 + W2", data).fit().params.A for s in ("S0", "S7")]
    total = smf.ols(OUTCOME, data).fit().params.A
    assert found["proportion_explained"].estimate == pytest.approx(sum(paths) / total, rel=1e-4)
    assert found["proportion_explained"].se is None


def test_hima_screens_out_all_but_the_strongest_markers(monkeypatch):
    offered = []
    monkeypatch.setattr(hima, "mcp_path", lambda x, y: offered.append(x) or mcp_path(x, y))
    data = people(50, markers=40)
    estimate(data, "hima")
    tests = {s: smf.ols(f"{OUTCOME} + {s}", data).fit().pvalues[s] for s in data.filter(like="S")}
    strongest = sorted(sorted(tests, key=tests.get)[:26])  # 2n / ln n, rounded up
    apart = [
        smf.ols(f"{s} ~ A + W1 + W2", data).fit().resid / data[s].std(ddof=0) for s in strongest
    ]
    np.testing.assert_allclose(offered[-1].T, apart, atol=1e-9)


def test_hima_explains_nothing_with_useless_markers():
    found = estimate(people().drop(columns="S0"), "hima")
    assert found["proportion_explained"].estimate == 0


@pytest.mark.parametrize("spread", [1, 0.3])
def test_the_concave_path_is_stationary_and_downhill(spread):
    rng = np.random.default_rng(0)
    x = spread * (rng.normal(size=(100, 12)) + rng.normal(size=(100, 1)) / 2)
    y = x[:, :4] @ [2, -1, 0.5, 0.2] + rng.normal(size=100)
    penalties = np.abs(x.T @ y).max() / 100 * np.logspace(0, -3, 100)

    def loss(slopes, penalty):
        size = np.minimum(np.abs(slopes), 3 * penalty)
        return np.mean((y - x @ slopes) ** 2) / 2 + np.sum(penalty * size - size**2 / 6)

    before, *path = mcp_path(x, y)
    for slopes, penalty in zip(path, penalties[1:], strict=True):
        nudges = 1e-4 * np.vstack([np.eye(12), -np.eye(12)])
        rivals = [before, *(slopes + nudges)]
        assert loss(slopes, penalty) <= min(loss(rival, penalty) for rival in rivals) + 1e-12
        before = slopes
    np.testing.assert_allclose(before, np.linalg.lstsq(x, y)[0], atol=1e-3)
