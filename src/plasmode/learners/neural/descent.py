"""Adam's steps, compiled by JAX. Only a network that is about to be trained imports this."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import optax

from plasmode.learners.neural.layers import Architecture, Array, Batch, Layers

# JAX sizes its thread pool when first used. With one, sums have one order on every machine.
os.environ.setdefault("PJRT_NPROC", "1")
jax.config.update("jax_cpu_enable_async_dispatch", False)
_CPU = jax.devices("cpu")[0]


class State(NamedTuple):
    weights: Layers
    running: Layers
    optimiser: Any


class Descent(NamedTuple):
    begin: Callable[[Layers, Layers], State]
    advance: Callable[[State, Batch, int], State]
    """Takes a step on each of the first so many batches of a stack."""


def adam_descent(
    architecture: Architecture, rate: float, beta1: float, beta2: float, epsilon: float
) -> Descent:
    adam = optax.adam(rate, beta1, beta2, epsilon)

    def loss(weights: Layers, running: Layers, batch: Batch) -> tuple[Array, Layers]:
        output, running = architecture.forward(weights, running, batch.x, batch)
        return architecture.loss(weights, output, batch.y, batch.share), running

    def advance(state: State, stack: Batch, count: int) -> State:
        def step(number: int, state: State) -> State:
            batch = jax.tree.map(lambda part: part[number], stack)
            gradient, running = jax.grad(loss, has_aux=True)(state.weights, state.running, batch)
            change, optimiser = adam.update(gradient, state.optimiser)
            return State(optax.apply_updates(state.weights, change), running, optimiser)

        return jax.lax.fori_loop(0, count, step, state)

    def begin(weights: Layers, running: Layers) -> State:
        return State(weights, running, adam.init(weights))

    on_cpu = jax.sharding.SingleDeviceSharding(_CPU)
    return Descent(jax.jit(begin, out_shardings=on_cpu), jax.jit(advance))
