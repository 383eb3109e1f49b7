"""Greedy nearest-neighbour pairing on a score, without replacement."""

from math import inf

import numpy as np


def nearest_pairs(
    score: np.ndarray, treatment: np.ndarray, people: np.ndarray, caliper: float
) -> np.ndarray:
    """A treated row and its control for each pair, from the highest treated score down.

    A treated row with no free control within `caliper` stays unpaired. Ties go as in MatchIt: with
    the rows sorted stably by score, to the control fewer places away, and then to the earlier.

    Nobody is paired with their own copy, which would match even what the score leaves out.
    """
    order = np.argsort(score, kind="stable")
    # Places count from 1, between two ends that are always free and never near.
    level = [-inf, *score[order].tolist(), inf]
    person = [None, *people[order].tolist(), None]
    taken = np.r_[0, treatment[order] == 1, 0]
    down, up = ((np.arange(len(level)) + step * taken).tolist() for step in (-1, 1))
    treated = np.flatnonzero(taken)

    pairs = []
    for own in treated[np.argsort(-score[order[treated - 1]], kind="stable")].tolist():
        below, above = _next_free(down, own), _next_free(up, own)
        while person[below] == person[own]:
            below = _next_free(down, below - 1)
        while person[above] == person[own]:
            above = _next_free(up, above + 1)
        distance, _, control = min(
            (level[own] - level[below], own - below, below),
            (level[above] - level[own], above - own, above),
        )
        if distance <= caliper:
            pairs.append((own, control))
            down[control], up[control] = control - 1, control + 1
    return order[np.array(pairs, dtype=np.int64).reshape(-1, 2) - 1]


def _next_free(onward: list[int], place: int) -> int:
    """Follow the links past the places that are taken, and halve the path for the next search."""
    while onward[place] != place:
        onward[place] = onward[onward[place]]
        place = onward[place]
    return place
