"""Results with known properties, made without running a study."""

import numpy as np
import pandas as pd

from plasmode.performance.fidelity import Arms, compare, correlations
from plasmode.results import Results

TRUTH = 7.4321
OBSERVED = 9.8765


def cell(
    estimator, errors, se=1.0, scenario="s", estimand="ate", seconds=1.0, truth=TRUTH, flagged=False
):
    """Rows of estimates; an error that is NaN is a failed replicate."""
    estimate = truth + np.asarray(errors, float)
    failed = np.isnan(estimate)
    se = np.where(failed, np.nan, se)
    return pd.DataFrame(
        {
            "scenario": scenario,
            "replicate": np.arange(1, len(estimate) + 1),
            "estimator": estimator,
            "estimand": estimand,
            "estimate": estimate,
            "se": se,
            "lower": estimate - 1.96 * se,
            "upper": estimate + 1.96 * se,
            "truth": truth,
            "seconds": seconds,
            "status": np.where(failed, "failed", "ok"),
            "message": np.where(
                failed, "an arm has no events", np.where(flagged, "did not converge", "")
            ),
        }
    )


def arms(rng, rows):
    propensity = rng.beta(2, 5, rows)
    treatment = rng.binomial(1, propensity)
    return Arms(treatment, TRUTH * treatment + 3 * rng.normal(size=rows), propensity)


_RNG = np.random.default_rng(0)
FIDELITY = compare(arms(_RNG, 800), arms(_RNG, 8000), binary=False)
CORRELATIONS = correlations(pd.DataFrame(_RNG.normal(size=(60, 30))))
DIAGNOSTICS = {
    "weight/outcome/glm": 0.71,
    "weight/outcome/mars": 0.29,
    "dropped/outcome/mars": 0.125,
    "share_clipped": 0.034,
    "raw_score_min": 0.0012,
    "bounded_score_min": 0.025,
    "pairs_matched": 212.0,
}


def recorded(by_run):
    """A table of diagnostics, from their means by scenario and estimator."""
    rows = [
        (*run, name, mean, 0.0625, 60)
        for run, means in by_run.items()
        for name, mean in means.items()
    ]
    return pd.DataFrame(
        rows, columns=["scenario", "estimator", "diagnostic", "mean", "mcse", "replicates"]
    )


def results(
    *cells,
    report=None,
    published=(),
    partial=(),
    blind=False,
    assignment="redrawn",
    diagnostics=None,
):
    """`diagnostics` stand for both the simulated and the real data."""
    estimates = pd.concat(cells, ignore_index=True)
    ran = estimates[["scenario", "estimator", "estimand"]].drop_duplicates()
    models = {"treatment_model": "A ~ x + z", "outcome_model": "Y ~ A + x + z + x:z"}
    scenario = {
        "generator": "plasmode",
        "method": "Rows are resampled, and treatment and outcome drawn from fitted models.",
        "treatment_assignment": assignment,
        "rows": 800,
        "simulate": models,
        "estimate": models,
        "truth": dict.fromkeys(ran["estimand"], TRUTH),
        "coefficients": {
            "treatment_model": {"Intercept": -1.0, "x": 0.5, "z": 0.25},
            "outcome_model": {"Intercept": 1.0, "A": TRUTH, "x": 2.0, "x:z": -0.75},
        },
        "notes": ["Overlap is poor."],
        "replicates": {name: len(cells[0]) for name in ran["estimator"]},
        "fidelity": FIDELITY,
    }
    provenance = {
        "format_version": 2,
        "name": "synthetic",
        "study": {"seed": 1, "blind": blind, "report": report or {}},
        "data": {
            "source": "cohort.csv",
            "checksum": "0" * 64,
            "credit": "",
            "treatment": "A",
            "outcome": "Y",
            "treated": "1",
            "event": None,
            "instrument": None,
            "cluster": None,
            "surrogates": 0,
            "rows_read": 837,
            "rows_used": 800,
            "missing_policy": "complete_cases",
            "missing": {"z": 37},
            "correlations": CORRELATIONS,
        },
        "scenarios": {name: dict(scenario) for name in ran["scenario"]},
        "estimators": {
            name: {
                "settings": {},
                "description": "a made-up estimator",
                "estimands": list(dict.fromkeys(rows["estimand"])),
                "control": name in ("crude", "oracle"),
            }
            for name, rows in ran.groupby("estimator", sort=False)
        },
        "published": list(published),
        "partial": list(partial),
        "versions": {"plasmode": "0.1.0"},
    }
    runs = zip(ran["scenario"], ran["estimator"], strict=True)
    means = recorded(diagnostics or dict.fromkeys(runs, DIAGNOSTICS))
    observed = ran.assign(estimate=OBSERVED, se=0.5, lower=8.9, upper=10.9, status="ok", message="")
    return Results(provenance, estimates, means, observed, means)
