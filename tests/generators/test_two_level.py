import numpy as np
import pytest
from scipy.special import logit

from plasmode.errors import InputError
from plasmode.generators.truth import within_cluster_log_or
from plasmode.generators.two_level import TwoLevel
from plasmode.learners.mixed import fit_mixed


def draw(replicate=1, **settings):
    drawn = TwoLevel(**settings).draw(None, 1, replicate)
    return drawn.rename(columns=lambda name: name.removeprefix("x."))


def test_draws_follow_the_paper_s_models():
    people = draw(clusters=3000, cluster_size=20, odds_ratio=2.5)
    columns = [*(f"x{k}" for k in range(1, 8)), "z1", "z2"]
    x, clusters = people[columns].to_numpy(), people.cluster.to_numpy()
    assert x.mean(axis=0)[:7] == pytest.approx([0.4, 0.45, 0.5, 0, 0, 0.5, 0.5], abs=0.012)
    assert (people.groupby("cluster")[["z1", "z2"]].nunique() == 1).all(axis=None)
    shared = [0.35, 0.4, 0.45, 0.5, 0.55]
    for response, last, slopes in (
        ("treatment", people.z1 * people.x1, [0.5, 0, 0.9163, 0.9163, 0.4055]),
        ("outcome", people.treatment, [0, 0.5, 0.4055, 0.4055, 0.4055]),
    ):
        y = people[response].to_numpy(float)
        fit = fit_mixed(np.column_stack([x, last]), y, clusters, True)
        assert fit.regression.slopes == pytest.approx(shared + slopes, abs=0.08)
        assert fit.regression.intercept == pytest.approx(-0.5, abs=0.1)
        assert fit.sd == pytest.approx(0.5**0.5, abs=0.04)


@pytest.mark.parametrize("odds_ratio", [0.4, 2.5])
def test_the_truth_is_what_many_people_average(odds_ratio):
    settings = {"clusters": 300_000, "cluster_size": 1, "odds_ratio": odds_ratio}
    truth, people = TwoLevel(**settings).fit(None, 1).truth, draw(**settings)
    effects = people.mean_treated - people.mean_untreated
    assert truth["ate"] == pytest.approx(effects.mean(), abs=2e-4)
    assert truth["att"] == pytest.approx(np.average(effects, weights=people.propensity), abs=2e-4)
    marginal = logit(people.mean_treated.mean()) - logit(people.mean_untreated.mean())
    assert truth["log_or"] == pytest.approx(marginal, abs=1e-3)
    assert truth["conditional_log_or"] == 0.4055


def test_the_within_cluster_truth_is_that_of_large_clusters():
    settings = {"clusters": 200, "cluster_size": 1000}
    people = draw(**settings)
    arrays = (people[name].to_numpy() for name in ("mean_untreated", "mean_treated", "cluster"))
    expected = within_cluster_log_or(*arrays, people.treatment.mean())
    truth = TwoLevel(**settings).fit(None, 1).truth
    assert truth["within_cluster_log_or"] == pytest.approx(expected, abs=2e-3)


def test_no_cluster_is_empty_and_the_total_varies():
    settings = {"clusters": 500, "cluster_size": 1.5}
    draws = [draw(replicate, **settings) for replicate in range(1, 21)]
    assert {people.cluster.nunique() for people in draws} == {500}
    totals = [len(people) for people in draws]
    assert len(set(totals)) > 10
    assert np.mean(totals) == pytest.approx(TwoLevel(**settings).fit(None, 1).rows, rel=0.02)


def test_an_impossible_size_is_refused():
    with pytest.raises(InputError, match="clusters times cluster_size"):
        TwoLevel.parse({"clusters": 10**6, "cluster_size": 10**6})
