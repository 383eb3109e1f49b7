"""What the neural learners share: their settings, their inputs' scale, and early stopping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from importlib.util import find_spec
from numbers import Real
from typing import TYPE_CHECKING, Literal

import numpy as np

from plasmode.errors import EstimationError, InputError
from plasmode.learners.base import Learner, require_not_negative, require_whole
from plasmode.learners.folds import assign_folds
from plasmode.learners.neural.layers import DROPOUT_LEVELS, Architecture, Batch, Layers
from plasmode.learners.orthonormal import row_blocks
from plasmode.streams import stream

if TYPE_CHECKING:
    from plasmode.learners.neural.descent import Descent

Initial = Literal["he_normal", "glorot_uniform"]
# Rows go to JAX in stacks of one size, so that one compilation serves samples of every size.
_ROWS_PER_STACK = 1024


@dataclass(eq=False)
class NeuralLearner(Learner):
    widths: Sequence[int] = (64, 32)
    activation: Literal["relu", "tanh"] = "relu"
    dropout: float = 0.3
    l2: float = 0.01
    batch_norm: bool = True
    norm_momentum: float = 0.99
    norm_epsilon: float = 0.001
    initial: Initial = "he_normal"
    rate: float = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-7
    batch_size: int = 32
    epochs: int = 100
    holdout: float = 0.2
    patience: int = 10
    standardise: bool = True
    random_state: int = 0

    def check_settings(self) -> None:
        if not (find_spec("jax") and find_spec("optax")):
            raise InputError(
                "networks need JAX and optax: run pip install '.[deep]' in plasmode's folder"
            )
        for width in self.widths:
            require_whole("each of widths", width, 1)
        for name in ("batch_size", "epochs", "patience"):
            require_whole(name, getattr(self, name), 1)
        require_not_negative("l2", self.l2)
        for name in ("dropout", "norm_momentum", "beta1", "beta2", "holdout"):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) < 1:
                raise ValueError(f"{name} must be at least 0 and below 1, not {value!r}")
        for name in ("rate", "epsilon", "norm_epsilon"):
            if not isinstance(value := getattr(self, name), Real) or not 0 < float(value) < np.inf:
                raise ValueError(f"{name} must be a number above 0, not {value!r}")
        if self.activation not in ("relu", "tanh"):
            raise ValueError(f"activation must be relu or tanh, not {self.activation!r}")
        if self.initial not in ("he_normal", "glorot_uniform"):
            raise ValueError(f"initial must be he_normal or glorot_uniform, not {self.initial!r}")
        if self.batch_norm and self.batch_size == 1:
            raise ValueError("batch_norm needs a batch_size of at least 2")

    def compile_for(self, columns: int) -> None:
        """Pay now for the compilation that the first fit on so many columns would need."""
        self._descent(self._architecture(max(columns, 1)))

    def _architecture(self, columns: int) -> Architecture:
        raise NotImplementedError

    def _layers(self, sizes: Sequence[int], linear: Sequence[int], logistic: bool) -> Architecture:
        normalisation = self.batch_norm, self.norm_momentum, self.norm_epsilon
        hidden = self.activation, self.dropout, self.l2, *normalisation
        return Architecture(tuple(sizes), tuple(linear), logistic, *hidden)

    def _descent(self, architecture: Architecture) -> "Descent":
        adam = self.rate, self.beta1, self.beta2, self.epsilon
        return _compiled(architecture, self.batch_size, adam)

    def _learn_scale(self, x: np.ndarray) -> None:
        """A column of two values becomes 0 and 1: dividing a rare one by its SD inflates it."""
        self.centre_, self.spread_ = np.zeros(x.shape[1]), np.ones(x.shape[1])
        if not self.standardise:
            return
        low, high, mean = x.min(axis=0), x.max(axis=0), x.mean(axis=0)
        two_values, squares = np.ones(x.shape[1], bool), np.zeros(x.shape[1])
        for rows in row_blocks(*x.shape):
            two_values &= ((x[rows] == low) | (x[rows] == high)).all(axis=0)
            squares += ((x[rows] - mean) ** 2).sum(axis=0)
        self.centre_ = np.where(two_values, low, mean)
        self.spread_ = np.where(two_values, high - low, np.sqrt(squares / len(x)))
        # Training says nothing of a constant column, so it must not move later predictions.
        self.spread_[low == high] = np.inf

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centre_) / self.spread_ if x.shape[1] else np.zeros((len(x), 1))

    def _inputs(self, x: np.ndarray) -> np.ndarray:
        """Learn the columns' scale, and make the one copy of them that training needs."""
        self._learn_scale(x)
        inputs = np.empty((len(x), max(x.shape[1], 1)), np.float32)
        for rows in row_blocks(*x.shape):
            inputs[rows] = self._scaled(x[rows])
        return inputs

    def _train(
        self,
        x: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        strata: Sequence[np.ndarray] = (),
        first_output: float = 0.0,
    ) -> None:
        """Fit `y`, which has a column for each output, and keep the best epoch's weights."""
        self.architecture_ = architecture = self._architecture(x.shape[1])
        descent = self._descent(architecture)
        weights, running = architecture.start(self.initial, stream(self.random_state, "weights"))
        weights[-1]["bias"] = weights[-1]["bias"] + np.float32(first_output)
        state = descent.begin(weights, running)

        held = self._held_out(groups, strata)
        y, training, testing = np.asarray(y, np.float32), *map(np.flatnonzero, (~held, held))
        rng = stream(self.random_state, "batches")
        least, best = np.inf, 0
        for epoch in range(1, self.epochs + 1):
            order = rng.permutation(training)
            for stack, count in _stacks(architecture, x, y, order, self.batch_size, rng):
                state = descent.advance(state, stack, count)
            weights, running = _in_numpy(state.weights), _in_numpy(state.running)
            loss = _mean_loss(architecture, weights, running, x, y, testing)
            if loss < least or not held.any():
                least, best, self.weights_, self.running_ = loss, epoch, weights, running
            elif epoch - best >= self.patience:
                break
        self.epochs_ = epoch
        if not best or not np.isfinite(self.weights_[0]["kernel"]).all():
            raise EstimationError("the network's training diverged: lower its rate")

    def _held_out(self, groups: np.ndarray, strata: Sequence[np.ndarray]) -> np.ndarray:
        share = Fraction(self.holdout).limit_denominator(1000)
        rng = stream(self.random_state, "holdout")
        fold = assign_folds(groups, share.denominator, rng, strata)
        return fold < min(np.ceil(float(share * (fold.max() + 1))), fold.max())

    def _outputs(self, x: np.ndarray, layers: int | None = None) -> np.ndarray:
        forward = partial(self.architecture_.forward, self.weights_[:layers], self.running_)
        return np.vstack([forward(self._scaled(x[rows]))[0] for rows in row_blocks(len(x) or 1)])


@cache
def _compiled(architecture: Architecture, batch_size: int, adam: tuple[float, ...]) -> "Descent":
    from plasmode.learners.neural.descent import adam_descent

    descent, rng = adam_descent(architecture, *adam), stream("compile")
    x, y = (np.zeros((1, architecture.sizes[end]), np.float32) for end in (0, -1))
    state = descent.begin(*architecture.start("he_normal", rng))
    descent.advance(state, *next(_stacks(architecture, x, y, np.arange(1), batch_size, rng)))
    return descent


def _stacks(
    architecture: Architecture,
    x: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    batch_size: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Batch, int]]:
    """One epoch's batches, in stacks of one shape, each with the number that are not padding."""
    shape = max(_ROWS_PER_STACK // batch_size, 1), batch_size
    size = shape[0] * shape[1]
    for first in range(0, len(order), size):
        places = np.arange(first, first + size).reshape(shape)
        rows, real = order.take(places, mode="clip"), places < len(order)
        share = real / np.maximum(real.sum(axis=1, keepdims=True), 1)
        lots = [
            rng.integers(DROPOUT_LEVELS, size=(*shape, width), dtype=np.uint16)
            for width in architecture.dropout_widths
        ]
        stack = Batch(x[rows], y[rows], share[..., None].astype(np.float32), lots)
        yield stack, int(real[:, 0].sum())


def _mean_loss(
    architecture: Architecture,
    weights: Layers,
    running: Layers,
    x: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
) -> float:
    mean = 0.0
    with np.errstate(all="ignore"):
        for part in (rows[block] for block in row_blocks(len(rows))):
            output, _ = architecture.forward(weights, running, x[part])
            loss = architecture.loss(weights, output, y[part], 1 / len(part))
            mean += float(loss) * len(part) / len(rows)
    return mean


def _in_numpy(layers: Layers) -> Layers:
    return [{name: np.array(value) for name, value in layer.items()} for layer in layers]
