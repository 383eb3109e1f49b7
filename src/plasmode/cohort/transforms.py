"""Formula functions that learn from the cohort.

Each takes R's arguments and returns the function to apply to its first argument from then on,
so that levels, knots and centres stay fixed when rows are resampled or treatment is changed.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from plasmode.cohort.values import Basis, Factor, as_factor, label, listed, numbers
from plasmode.errors import InputError
from plasmode.limits import MAX_BASIS_COLUMNS, MAX_LEVELS

Transform = Callable[[Any], Any]


def _factor(x: Any, levels: Any = None) -> Transform:
    kept = as_factor(x).used_levels() if levels is None else tuple(map(label, listed(levels)))
    return lambda new: as_factor(new).recoded(kept)


def _relevel(x: Any, ref: Any) -> Transform:
    if not isinstance(x, Factor):
        raise InputError('relevel() needs a category, as in relevel(factor(g), ref = "2").')
    # As in R, a number is a position and text is a level.
    first = x.code_of(ref) if isinstance(ref, str) else _count(ref, "ref", 1, len(x.levels)) - 1
    return _factor(x, (x.levels[first], *x.levels[:first], *x.levels[first + 1 :]))


def _cut(x: Any, breaks: Any, *, right: Any = True, include_lowest: Any = False) -> Transform:
    x = _finite(x)
    if len(listed(breaks)) == 1:
        edges = np.linspace(x.min(), x.max(), _count(breaks, "breaks", 2, MAX_LEVELS) + 1)
        edges[[0, -1]] += np.ptp(x) / 1000 * np.array([-1, 1])
    else:
        edges = _sorted(breaks)
    if not (np.diff(edges) > 0).all():
        raise InputError("the breaks are not all different. Use fewer.")
    right, closed = _flag(right), _flag(include_lowest)
    levels = _intervals(edges, right, closed)

    def apply(new: Any) -> Factor:
        codes = np.searchsorted(edges, new, side="left" if right else "right") - 1
        if closed:
            codes[new == edges[0]], codes[new == edges[-1]] = 0, len(levels) - 1
        return Factor(np.where(codes < len(levels), codes, -1), levels)

    return apply


def _intervals(edges: np.ndarray, right: bool, closed: bool) -> tuple[str, ...]:
    for digits in range(3, 18):
        texts = [
            f"{edge:.{digits}g}".replace("-inf", "-Inf").replace("inf", " Inf") for edge in edges
        ]
        if len(set(texts)) == len(texts):
            break
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(texts)]
    if closed:
        names[0] = "[" + names[0][1:]
        names[-1] = names[-1][:-1] + "]"
    return tuple(names)


def _scale(x: Any, center: Any = True, scale: Any = True) -> Transform:
    x = _finite(x)
    shift = x.mean() * center if isinstance(center, bool) else _one(center)
    spread = np.sqrt(((x - shift) ** 2).sum() / (len(x) - 1))
    divisor = (spread if scale else 1.0) if isinstance(scale, bool) else _one(scale)
    return lambda new: (new - shift) / divisor


def _poly(x: Any, degree: Any = 1.0, *, raw: Any = False) -> Transform:
    x, degree = _finite(x), _count(degree, "degree", 1, MAX_BASIS_COLUMNS)
    if _flag(raw):
        return lambda new: _basis(new[:, None] ** np.arange(1, degree + 1))
    if degree >= len(np.unique(x)):
        raise InputError("the degree must be less than the number of different values.")
    recurrence: list[tuple[float, float]] = []

    def apply(new: np.ndarray) -> Basis:
        # Stieltjes' three-term recurrence, whose coefficients the first call learns.
        columns, last_norm = [np.zeros(len(new)), np.full(len(new), len(x) ** -0.5)], 0.0
        for step in range(degree):
            learning = step == len(recurrence)
            centre = new @ columns[-1] ** 2 if learning else recurrence[step][0]
            following = (new - centre) * columns[-1] - last_norm * columns[-2]
            if learning:
                recurrence.append((centre, float(np.linalg.norm(following))))
            last_norm = recurrence[step][1]
            columns.append(following / last_norm)
        return _basis(np.column_stack(columns[2:]))

    apply(x)
    return apply


def _bs(
    x: Any, df: Any = None, knots: Any = None, degree: Any = 3.0, *, boundary_knots: Any = None
) -> Transform:
    degree = _count(degree, "degree", 1, 10)
    spline = _b_splines(_finite(x), df, knots, boundary_knots, degree, fewest=degree)
    return lambda new: _basis(spline(new)[:, 1:])


def _ns(x: Any, df: Any = None, knots: Any = None, *, boundary_knots: Any = None) -> Transform:
    spline = _b_splines(_finite(x), df, knots, boundary_knots, degree=3, fewest=1)
    ends = spline.t[[0, -1]]
    curvature = spline(ends, nu=2)[:, 1:] + 0.0  # no negative zeros: they flip a reflection
    natural = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]

    def apply(new: np.ndarray) -> Basis:
        inside = np.clip(new, *ends)
        extended = spline(inside) + (new - inside)[:, None] * spline(inside, nu=1)
        return _basis(extended[:, 1:] @ natural)

    return apply


def _b_splines(x: np.ndarray, df: Any, knots: Any, boundary: Any, degree: int, fewest: int) -> Any:
    from scipy.interpolate import BSpline

    ends = np.array([x.min(), x.max()]) if boundary is None else _sorted(boundary)
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < np.inf:
        raise InputError("a spline needs two different boundary knots, and a column that varies.")
    if knots is not None:
        inner = _sorted(knots)
        _count(len(inner), "the number of knots", 1, MAX_BASIS_COLUMNS - fewest)
    else:
        count = 0 if df is None else _count(df, "df", fewest, MAX_BASIS_COLUMNS) - fewest
        inside = _finite(x[(x >= ends[0]) & (x <= ends[1])])
        inner = np.quantile(inside, np.linspace(0, 1, count + 2)[1:-1])
    if not ((inner > ends[0]) & (inner < ends[1])).all():
        raise InputError(
            f"a knot is not strictly between {ends[0]:g} and {ends[1]:g}, as happens when many "
            "rows share one value. Lower df, or give knots = c(...) inside that range."
        )
    sequence = np.sort(np.concatenate([np.repeat(ends, degree + 1), inner]))
    return BSpline(sequence, np.eye(len(sequence) - degree - 1), degree)


def _quantile(x: Any, probs: Any = (0.0, 0.25, 0.5, 0.75, 1.0)) -> Transform:
    shares = np.array([_one(share) for share in listed(probs)])
    if not ((shares >= 0) & (shares <= 1)).all():
        raise InputError("probs must lie between 0 and 1.")
    found = tuple(np.quantile(_finite(x), shares))
    return lambda _: found if len(found) > 1 else found[0]


def _summary(function: Callable[[np.ndarray], float]) -> Callable[[Any], Transform]:
    def learn(x: Any) -> Transform:
        value = function(_finite(x))
        return lambda _: value

    return learn


def _basis(matrix: np.ndarray) -> Basis:
    width = matrix.shape[1]
    return Basis(matrix, tuple(str(i + 1) for i in range(width)) if width > 1 else ("",))


def _finite(x: Any) -> np.ndarray:
    x = numbers(x)
    if not np.ndim(x) or not len(x):
        raise InputError("the first argument must be a column, with values in range.")
    if count := int((~np.isfinite(x)).sum()):
        raise InputError(f"its argument is not finite in {count:,} of {len(x):,} rows.")
    return x


def _one(value: Any) -> float:
    return listed(numbers(value))[0]


def _sorted(values: Any) -> np.ndarray:
    return np.sort([_one(value) for value in listed(values)])


def _flag(value: Any) -> bool:
    return bool(_one(value))


def _count(value: Any, what: str, least: int, most: int) -> int:
    number = _one(value)
    if not least <= number <= most or number != int(number):
        raise InputError(f"{what} must be a whole number from {least} to {most:,}.")
    return int(number)


FACTOR_MAKERS = ("factor", "as.factor", "C")
TRANSFORMS: dict[str, Callable[..., Transform]] = {
    "factor": _factor,
    "as.factor": lambda x: _factor(x),
    "C": lambda x: _factor(x),
    "relevel": _relevel,
    "cut": _cut,
    "scale": _scale,
    "poly": _poly,
    "bs": _bs,
    "ns": _ns,
    "quantile": _quantile,
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "min": _summary(np.min),
    "max": _summary(np.max),
}
