"""Principal directions in time linear in both samples and features."""

from __future__ import annotations

import numpy as np

OVERSAMPLING = 10
POWER_STEPS = 4
EXACT_UP_TO = 300


def principal_directions(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading singular values and right singular vectors (as rows), at most `count`.

    Large matrices are first sketched by seeded power iteration (Halko et al. 2011).
    """
    rows, columns = centred.shape
    if columns <= min(rows, EXACT_UP_TO):
        squares, vectors = np.linalg.eigh(centred.T @ centred)
        keep = _leading(squares, count)
        return np.sqrt(squares[keep]), vectors[:, keep].T
    if rows > max(EXACT_UP_TO, count + OVERSAMPLING):
        sketch = (
            np.random.default_rng(0).normal(size=(rows, count + OVERSAMPLING)).astype(centred.dtype)
        )
        for _ in range(POWER_STEPS):
            sketch = np.linalg.qr(centred @ (sketch.T @ centred).T)[0]
        centred = sketch.T @ centred
    squares, vectors = np.linalg.eigh(centred @ centred.T)
    keep = _leading(squares, count)
    singular = np.sqrt(squares[keep])
    return singular, vectors[:, keep].T @ centred / singular[:, None]


def components_above_noise(centred: np.ndarray, most: int) -> tuple[np.ndarray, float]:
    """The directions that stand clear of the Marchenko-Pastur edge, and the noise's variance."""
    rows, columns = centred.shape
    singular, directions = principal_directions(centred, min(most, rows // 2, columns // 2 + 1))
    rest = np.vdot(centred, centred) - (singular**2).sum()
    cells = max((rows - len(singular)) * (columns - len(singular)), 1)
    noise = max(rest / cells, 1e-12)
    edge = np.sqrt(noise) * (np.sqrt(rows) + np.sqrt(columns))
    return directions[singular > 1.1 * edge], noise


def squared_distances(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between every row of each. Tensors work too, and keep the product on torch's threads."""
    norms, other_norms = ((rows * rows).sum(1) for rows in (one, other))
    return np.asarray(norms[:, None] + other_norms - 2 * (one @ other.T)).clip(0)


def _leading(ascending: np.ndarray, count: int) -> np.ndarray:
    order = np.arange(len(ascending))[::-1][:count]
    return order[ascending[order] > 100 * np.finfo(ascending.dtype).eps * max(ascending[-1], 0)]
