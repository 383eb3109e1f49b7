"""Named random streams: a number depends on its purpose, never on what was drawn before it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b

import numpy as np


def seed_for(*names: int | str) -> int:
    """A 31-bit seed, the widest that every learner accepts."""
    return _entropy(names) % 2**31


def stream(*names: int | str) -> np.random.Generator:
    return np.random.default_rng(_entropy(names))


@contextmanager
def global_streams(*names: int | str) -> Iterator[None]:
    """Name the global streams too while users' code runs, since it may draw from them."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed_for(*names))
    np.random.seed(seed_for(*names))
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _entropy(names: tuple[int | str, ...]) -> int:
    path = "/".join(map(str, names))
    return int.from_bytes(blake2b(path.encode(), digest_size=16).digest(), "little")
