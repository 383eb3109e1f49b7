"""How strong a hidden confounder would have to be (VanderWeele and Ding 2017)."""

from math import exp, sqrt
from statistics import NormalDist

from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample

# Their approximation of a risk ratio's log, and of half its interval, from a difference in SDs.
_PER_SD, _PER_SE = 0.91, 1.78


def e_values(difference: Estimate, sample: Sample) -> dict[str, float]:
    """For a difference in means or risks, and for the end of its interval that is nearer 0."""
    if difference.upper is None or not (sd := sample.outcome.std(ddof=1)):
        return {}
    value, half = difference.estimate, difference.upper - difference.estimate
    if sample.binary:
        share, risk = sample.treatment.mean(), sample.outcome.mean()
        arms = [
            (risk - share * d, risk + (1 - share) * d) for d in (value - half, value, value + half)
        ]
        if min(map(min, arms)) <= 0:
            return {}
        low, ratio, high = (treated / untreated for untreated, treated in arms)
    else:
        reach = _PER_SE * half / NormalDist().inv_cdf(0.975)
        low, ratio, high = (exp(min((_PER_SD * value + d) / sd, 300)) for d in (-reach, 0, reach))
    return {"e_value": e_value(ratio), "e_value_interval": e_value(min(max(1, low), high))}


def e_value(risk_ratio: float) -> float:
    ratio = max(risk_ratio, 1 / max(risk_ratio, 1e-130))
    return ratio + sqrt(ratio * (ratio - 1))
