"""Principal directions in time linear in both samples and features."""

from __future__ import annotations

import numpy as np

# The shorter side up to which the decomposition is exact. Its cost is cubic, and reaches 0.2 s
# here; importing scikit-learn for the randomised one takes several times that.
EXACT_UP_TO = 1000
POWER_STEPS = 4  # the lower of scikit-learn's two defaults; each step reads the matrix twice
# The edge is a limit for large matrices, which pure noise overshoots a little in small ones.
# With this margin, a test finds a component in at most 1% of 40 × 500 matrices of noise.
EDGE_MARGIN = 1.1


def principal_directions(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading singular values and right singular vectors (as rows), at most `count`.

    They are exact unless the matrix is large both ways; then they come from a seeded sketch.
    """
    rows, columns = centred.shape
    if count == 0:
        return np.empty(0, centred.dtype), np.empty((0, columns), centred.dtype)
    if min(rows, columns) > max(EXACT_UP_TO, count):
        from sklearn.utils.extmath import randomized_svd

        _, singular, directions = randomized_svd(centred, count, n_iter=POWER_STEPS, random_state=0)
        keep = _leading(singular**2, count)
        return singular[keep], directions[keep]
    is_tall = rows >= columns
    squares, vectors = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)
    keep = _leading(squares, count)
    singular, vectors = np.sqrt(squares[keep]), vectors[:, keep].T
    return singular, vectors if is_tall else vectors @ centred / singular[:, None]


def components_above_noise(centred: np.ndarray, most: int) -> tuple[np.ndarray, float]:
    """The directions that stand clear of the Marchenko-Pastur edge, and the noise's variance."""
    rows, columns = centred.shape
    singular, directions = principal_directions(centred, min(most, rows // 2, columns // 2 + 1))
    rest = np.vdot(centred, centred) - (singular**2).sum()
    cells = max((rows - len(singular)) * (columns - len(singular)), 1)
    noise = max(rest / cells, 1e-12)
    edge = np.sqrt(noise) * (np.sqrt(rows) + np.sqrt(columns))
    return directions[singular > EDGE_MARGIN * edge], noise


def squared_distances(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between every row of each. Tensors work too, and keep the product on torch's threads."""
    norms, other_norms = ((rows * rows).sum(1) for rows in (one, other))
    return np.asarray(norms[:, None] + other_norms - 2 * (one @ other.T)).clip(0)


def _leading(squares: np.ndarray, count: int) -> np.ndarray:
    """The positions of the largest squared singular values, less those that are only rounding."""
    order = np.argsort(squares, kind="stable")[::-1][:count]
    rounding = 100 * np.finfo(squares.dtype).eps * max(squares.max(), 0)
    return order[squares[order] > rounding]
