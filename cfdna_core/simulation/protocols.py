"""Simulated protocol effects, as changes to each sample's free values."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from .biology import LENGTHS, drifting


def genomic_bias(rng: Generator, samples: int, gc: np.ndarray) -> np.ndarray:
    """A fixed offset, and GC and regional shapes whose strength varies from library to library."""
    gc = (gc - gc.mean()) / gc.std()
    shapes = np.array([gc, (gc**2 - 1) / 1.4, drifting(rng, len(gc), 3)])
    typical = [rng.choice([-0.04, 0.04]), -0.008, 0]
    strengths = rng.normal(typical, [0.015, 0.005, 0.008], (samples, 3))
    offset = 0.015 * rng.normal(size=len(gc)) + 0.025 * drifting(
        rng, len(gc), max(len(gc) // 50, 1)
    )
    return offset + strengths @ shapes


def length_bias(rng: Generator) -> np.ndarray:
    """Beads lose short fragments, and the sequencer loses long ones."""
    rising = 1 + (rng.uniform(110, 140) / LENGTHS) ** rng.uniform(3, 7)
    falling = 1 + (LENGTHS / rng.uniform(250, 350)) ** rng.uniform(3, 7)
    return -np.log(rising * falling)


def general_bias(rng: Generator, samples: int, features: int, size: float) -> np.ndarray:
    offset, *shapes = rng.normal(size=(3, features))
    return size * (1.5 * offset + rng.normal(0, [0.8, 0.4], (samples, 2)) @ shapes)
