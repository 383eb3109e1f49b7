"""What the estimators of one sample share, and what each would have cost alone."""

from collections.abc import Callable, Hashable
from time import process_time
from typing import Any, TypeVar

T = TypeVar("T")


class Workspace:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Any, Exception | None, float]] = {}
        self.begin()

    def begin(self) -> None:
        """Start the next estimator's account."""
        self.diagnostics: dict[str, float] = {}
        self.borrowed_seconds = 0.0
        self._paid: set[Hashable] = set()

    def share(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once per sample. `compute` must not itself call this."""
        if key not in self._kept:
            start = process_time()
            try:
                self._kept[key] = compute(), None, process_time() - start
            except Exception as error:
                self._kept[key] = None, error, process_time() - start
        elif key not in self._paid:
            self.borrowed_seconds += self._kept[key][2]
        self._paid.add(key)
        value, failure, _ = self._kept[key]
        if failure:
            raise failure
        return value
