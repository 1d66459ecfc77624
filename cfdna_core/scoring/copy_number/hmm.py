"""Hidden Markov chains that stay in their state, or now and then draw a new one from a prior.

That transition matrix, (1 - s) I + s 1πᵀ, makes a step linear in the number of states. Every
chromosome and every sample advances at once, so the Python loop is as long as chromosome 1.
On 100 samples that is about 3 times as fast as hmmlearn (benchmarks/own_code.py).
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np


class Chains:
    """Independent chains of the given lengths. Arrays are states × positions × columns.

    Positions are *packed*: every chain's first position, then every second one, and so on, with
    the longest chain first. `values[order]` packs, and `packed[unpack]` restores.
    """

    def __init__(self, lengths: np.ndarray, prior: np.ndarray, switch: float) -> None:
        chain = np.repeat(np.arange(len(lengths)), lengths)
        step = np.arange(len(chain)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        self.order = np.lexsort((chain, -lengths[chain], step))
        self.unpack = np.argsort(self.order)
        edges = np.append(0, np.cumsum(np.bincount(step))).tolist()
        self._first = slice(0, edges[1])
        steps = [slice(start, end) for start, end in pairwise(edges)]
        # For each step: the chains that go on to it, where they were, and where they arrive.
        self._moves = [
            (slice(was.start, was.start + now.stop - now.start), now)
            for was, now in pairwise(steps)
        ]
        self._prior = (prior / prior.sum()).astype(np.float32)[:, None, None]
        self._stay = np.float32(1 - switch)
        self._enter = np.float32(switch) * self._prior

    def forward(self, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The filtered state probabilities, and each column's log likelihood."""
        filtered, evidence = density.copy(), np.empty(density.shape[1:], density.dtype)
        filtered[:, self._first] *= self._prior
        self._normalise(filtered[:, self._first], evidence[self._first])
        for was, now in self._moves:
            filtered[:, now] *= self._stay * filtered[:, was] + self._enter
            self._normalise(filtered[:, now], evidence[now])
        return filtered, np.log(evidence).sum(axis=0, dtype=float)

    def posterior(self, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each state's probability given the whole chain, and each column's log likelihood."""
        smoothed, log_likelihood = self.forward(density)
        for was, now in reversed(self._moves):
            revision = smoothed[:, now] / (self._stay * smoothed[:, was] + self._enter)
            smoothed[:, was] *= self._stay * revision + (self._enter * revision).sum(axis=0)
        return smoothed, log_likelihood

    def viterbi(self, log_density: np.ndarray) -> np.ndarray:
        """The most probable states, positions × columns."""
        keep, enter = np.log(self._stay + self._enter), np.log(self._enter)
        score = log_density.copy()
        score[:, self._first] += np.log(self._prior)
        for was, now in self._moves:
            score[:, was] -= score[:, was].max(axis=0)
            score[:, now] += np.maximum(score[:, was] + keep, enter)
        path = score.argmax(axis=0)
        stays = score + keep >= enter
        for was, now in reversed(self._moves):
            stayed = np.take_along_axis(stays[:, was], path[None, now], axis=0)[0]
            np.copyto(path[was], path[now], where=stayed)
        return path

    @staticmethod
    def _normalise(probabilities: np.ndarray, total: np.ndarray) -> None:
        probabilities.sum(axis=0, out=total)
        probabilities /= total
