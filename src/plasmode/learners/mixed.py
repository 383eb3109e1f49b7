"""Linear and logistic regression with a normal random intercept for each cluster."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp, softmax

from plasmode.errors import EstimationError
from plasmode.learners.orthonormal import factorise
from plasmode.learners.regression import Regression, maximise_logistic

_START_SD = 0.5
_MODE_TOLERANCE = 1e-10
_MAX_STEPS = 200
# A random intercept that lowers the deviance by less than this has SD 0.
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class MixedFit:
    regression: Regression
    """The fixed part."""
    sd: float
    effects: np.ndarray
    """Each cluster's conditional mode, on the link scale."""
    reliability: np.ndarray
    """The variance of each of those, as a share of the intercepts' own."""


def fit_mixed(
    x: np.ndarray,
    y: np.ndarray,
    clusters: np.ndarray,
    binary: bool,
    offset: np.ndarray | float = 0.0,
    weights: np.ndarray | None = None,
) -> MixedFit:
    """By maximum likelihood if `binary`, else by REML. `clusters` are codes from 0."""
    factors = factorise(x)
    design = factors.design(x)
    weights = np.ones(len(y)) if weights is None else weights
    if binary:
        likelihood = MixedLogit(design, y, clusters, weights, offset)
        parameters = likelihood.maximise()
        solution, sd = parameters[:-1], parameters[-1]
        effects, reliability = likelihood.effects(parameters)
    else:
        solution, sd, effects, reliability = _fit_linear(design, y - offset, clusters, weights)
    fixed = Regression(*factors.on_columns(solution[0], solution[1:]), factors.kept, binary)
    return MixedFit(fixed, float(sd), effects, reliability)


def cluster_influence(
    fit: MixedFit, x: np.ndarray, y: np.ndarray, clusters: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """What each cluster adds, through a logit's fixed part, to a statistic of the fitted logits.

    `pull` is the statistic's slope by each row's logit. The SD is taken as known.
    """
    mean = expit(fit.regression.linear(x) + fit.effects[clusters])
    variance = np.maximum(mean * (1 - mean), 1e-12)
    design = factorise(x).design(x)
    information, absorbed = _eliminate_intercepts(design, clusters, variance, fit.sd)
    gradient = pull @ design - np.bincount(clusters, pull) @ absorbed
    return np.bincount(clusters, (y - mean) * (design @ np.linalg.solve(information, gradient)))


class MixedLogit:
    """The deviance of a weighted random-intercept logit, by adaptive Gauss-Hermite quadrature.

    Its parameters are the coefficients of `design`, which has full rank, and then the SD.
    `counted` replaces `weights` in the rows' log likelihood, though not in finding the modes.
    One node gives Laplace's approximation, whose SD runs away if small clusters have rare events.
    """

    def __init__(
        self,
        design: np.ndarray,
        y: np.ndarray,
        clusters: np.ndarray,
        weights: np.ndarray,
        offset: np.ndarray | float = 0.0,
        counted: np.ndarray | None = None,
        nodes: int = 15,
    ) -> None:
        self.design, self.y, self.clusters, self.offset = design, y, clusters, offset
        self.weights, self.counted = weights, weights if counted is None else counted
        self._count = _totals(clusters, self.counted)
        self._nodes, masses = np.polynomial.hermite_e.hermegauss(nodes)
        self._log_masses = np.log(masses / masses.sum()) + self._nodes**2 / 2
        self._modes = np.zeros(clusters.max() + 1)

    def maximise(self) -> np.ndarray:
        pooled = maximise_logistic(self.design, self.y, self.offset, self.weights)
        # Clusters of one say nothing about the SD, and from 0 it never moves.
        start = np.append(pooled, _START_SD if np.bincount(self.clusters).max() > 1 else 0)
        # In these coordinates the deviance is nearly a round bowl, however many columns there are.
        scale = np.linalg.inv(cholesky(self._rough_information(start)))

        def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.deviance(start + scale @ step)
            return value / 2, gradient @ scale / 2

        limits = {"gtol": 1e-5, "ftol": 1e-14, "maxiter": _MAX_STEPS}
        found = minimize(objective, 0 * start, jac=True, method="L-BFGS-B", options=limits)
        if not np.abs(found.jac).max() < 1e-2:
            raise EstimationError("the random-intercept model did not converge")
        *coefficients, sd = start + scale @ found.x
        level = self.deviance(np.append(coefficients, 0))[0] < 2 * found.fun + _NEGLIGIBLE
        return np.append(coefficients, 0 if level else abs(sd))

    def effects(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's likeliest intercept, and its reliability."""
        sd, (modes, linear) = parameters[-1], self._solve(parameters)
        signal = sd**2 * self._sum(self.weights * expit(linear) * expit(-linear))
        return sd * modes, signal / (1 + signal)

    def deviance(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Its value and its gradient."""
        value, by_row, by_sd = self._differentiate(parameters)
        return value, np.append(by_row @ self.design, by_sd.sum())

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        """The gradient of each cluster's log likelihood."""
        _, by_row, by_sd = self._differentiate(parameters)
        return np.column_stack([_totals(self.clusters, by_row) @ self.design, by_sd]) / -2

    def information(self, parameters: np.ndarray) -> np.ndarray:
        """Half the deviance's Hessian, by differences of the exact gradient."""
        size = 1e-4
        changes = [
            self.deviance(parameters + step)[1] - self.deviance(parameters - step)[1]
            for step in size * np.eye(len(parameters))
        ]
        return (np.array(changes) + np.transpose(changes)) / (8 * size)

    def _differentiate(self, parameters: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The deviance, its slope by each row's fixed part, and each cluster's by the SD."""
        sd, (modes, linear) = parameters[-1], self._solve(parameters)
        mean = expit(linear)
        variance = self.weights * mean * (1 - mean)
        precision = self._sum(variance)
        curvature = 1 + sd**2 * precision

        # A row for each cluster and a column for each node, placed about the cluster's mode.
        shifts = self._nodes / np.sqrt(curvature)[:, None]
        intercepts, logits = modes[:, None] + shifts, linear[:, None] + sd * shifts[self.clusters]
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        logs = self._count @ (self.y[:, None] * logits - softplus)
        logs += self._log_masses - intercepts**2 / 2
        value = np.log(curvature).sum() - 2 * logsumexp(logs, axis=1).sum()

        posterior, residuals = softmax(logs, axis=1), self.y[:, None] - expit(logits)
        scores = self._count @ residuals
        slopes = posterior * (sd * scores - intercepts)
        # The nodes move with the curvature and the mode, and those with the parameters.
        by_curvature = (1 + (slopes * shifts).sum(axis=1)) / curvature
        by_logit = variance * (1 - 2 * mean) * (sd**2 * by_curvature)[self.clusters]
        by_effect = self._sum(by_logit)
        by_mode = (sd * by_effect - 2 * slopes.sum(axis=1)) / curvature
        drift = self._sum(self.weights * (self.y - mean)) - sd * modes * precision
        by_sd = modes * by_effect + 2 * sd * precision * by_curvature + by_mode * drift
        by_sd -= 2 * (posterior * intercepts * scores).sum(axis=1)
        by_row = by_logit - sd * variance * by_mode[self.clusters]
        by_row -= 2 * self.counted * np.einsum("ij,ij->i", posterior[self.clusters], residuals)
        return float(value), by_row, by_sd

    def _solve(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The modes, by Newton's method from the last ones, and the rows' logits there."""
        fixed, sd, modes = self.offset + self.design @ parameters[:-1], parameters[-1], self._modes
        step, last_slope = np.zeros_like(modes), np.full_like(modes, np.inf)
        for _ in range(_MAX_STEPS):
            linear = fixed + sd * (modes + step)[self.clusters]
            mean = expit(linear)
            slope = sd * self._sum(self.weights * (self.y - mean)) - modes - step
            newton = slope / (1 + sd**2 * self._sum(self.weights * mean * (1 - mean)))
            if np.abs(newton).max() < _MODE_TOLERANCE:
                self._modes = modes + step
                return self._modes, linear
            # A cluster whose slope grew has overshot, and tries half of its step instead.
            better = (np.abs(slope) < last_slope) | (np.abs(newton) < _MODE_TOLERANCE)
            modes = np.where(better, modes + step, modes)
            last_slope = np.where(better, np.abs(slope), last_slope)
            step = np.where(better, newton, step / 2)
        raise EstimationError("the clusters' intercepts did not converge")

    def _rough_information(self, parameters: np.ndarray) -> np.ndarray:
        """What the information would be if the model were linear about these parameters."""
        sd, mean = parameters[-1], expit(self._solve(parameters)[1])
        variance = self.weights * np.maximum(mean * (1 - mean), 1e-8)
        fixed, _ = _eliminate_intercepts(self.design, self.clusters, variance, sd)
        precision = self._sum(variance)
        between = precision / (1 + sd**2 * precision)
        return block_diag(fixed, 1 + 2 * sd**2 * between @ between)

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.clusters, values)


def _totals(clusters: np.ndarray, weights: np.ndarray) -> csr_array:
    """The matrix that takes columns to their weighted sums in each cluster."""
    return csr_array((weights, (clusters, np.arange(len(clusters)))))


def _decompose(
    columns: np.ndarray, clusters: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cross-products within clusters, and each cluster's total weight and means."""
    sizes = np.bincount(clusters, weights)
    means = _totals(clusters, weights) @ columns / np.where(sizes > 0, sizes, 1)[:, None]
    deviations = columns - means[clusters]
    deviations *= np.sqrt(weights)[:, None]
    return deviations.T @ deviations, sizes, means


def _eliminate_intercepts(
    design: np.ndarray, clusters: np.ndarray, variance: np.ndarray, sd: float
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients' information, and how far each cluster's intercept falls as they rise."""
    within, precision, means = _decompose(design, clusters, variance)
    between = precision / (1 + sd**2 * precision)
    return within + (means.T * between) @ means, means * (sd**2 * between)[:, None]


def _fit_linear(
    design: np.ndarray, y: np.ndarray, clusters: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """Search over the ratio of the two variances, given which all else has a closed form."""
    # The columns are orthogonal. Taking their part out first keeps a close fit accurate.
    pooled = y @ design / np.einsum("ij,ij->j", design, design)
    residuals = y - design @ pooled
    within, sizes, means = _decompose(np.column_stack([design, residuals]), clusters, weights)
    df = len(y) - design.shape[1]
    if np.linalg.norm(residuals) <= 1e-10 * np.linalg.norm(y):
        return pooled, 0.0, 0 * sizes, 0 * sizes

    def factor(ratio: float) -> np.ndarray:
        scaled = means * np.sqrt(sizes / (1 + ratio * sizes))[:, None]
        return cholesky(within + scaled.T @ scaled, check_finite=False)

    def deviance(ratio: float) -> float:
        logs = 2 * np.log(factor(ratio).diagonal())
        return float(np.log1p(ratio * sizes).sum() + logs[:-1].sum() + df * logs[-1])

    found = minimize_scalar(lambda t: deviance(np.exp(t)), bounds=(-20, 15), method="bounded")
    ratio = 0.0 if deviance(0) < found.fun + _NEGLIGIBLE else float(np.exp(found.x))
    root = factor(ratio)
    change = solve_triangular(root[:-1, :-1], root[:-1, -1], check_finite=False)
    reliability = ratio * sizes / (1 + ratio * sizes)
    effects = reliability * (means[:, -1] - means[:, :-1] @ change)
    return pooled + change, float(root[-1, -1] * np.sqrt(ratio / df)), effects, reliability
