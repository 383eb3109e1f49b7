import json

import numpy as np
import pandas as pd
import pytest
from report.synthetic import arms

from plasmode.performance.fidelity import Arms, compare, correlations


def test_correlations_match_pandas_and_skip_text_and_constants():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(200, 1)) + rng.normal(size=(200, 12)) * rng.random(12))
    frame[0] *= -1
    sizes = frame.corr().abs().to_numpy()[np.tril_indices(12, -1)]
    found = correlations(frame.assign(text="a", constant=0.1))
    assert found["pairs"] == sum(found["counts"]) == 66
    assert found["above"] == {str(size): (sizes > size).sum() for size in (0.7, 0.8, 0.9)}
    assert not found["thinned"]


def test_very_wide_data_are_thinned():
    found = correlations(pd.DataFrame(np.random.default_rng(1).normal(size=(20, 5000))))
    assert (found["columns"], found["thinned"]) == (1000, True)


def test_arms_are_described_separately():
    real = arms(np.random.default_rng(1), 5000)
    found = compare(real, real, binary=False)["real"]
    treated = real.treatment == 1
    assert found["prevalence"] == treated.mean()
    assert list(found["outcome"]["treated"]["percentiles"].values()) == pytest.approx(
        np.percentile(real.outcome[treated], [5, 25, 50, 75, 95]), abs=0.05
    )
    assert found["propensity"]["untreated"][0] == (real.propensity[~treated] < 0.05).mean()


def test_nobody_is_singled_out():
    outcome = np.random.default_rng(1).normal(size=41)
    few = Arms(np.arange(41) < 3, outcome, np.where(np.arange(41) == 40, 0.99, 0.3))
    found = compare(few, few, binary=False)["real"]
    assert found["outcome"]["treated"] is None
    assert found["outcome"]["all"]["percentiles"]["95"] is None
    assert found["propensity"]["untreated"][-1] is None
    text = json.dumps(found, allow_nan=False)
    assert not any(repr(float(value)) in text for value in outcome)
