from itertools import product

import numpy as np
import pytest

from cfdna_core.scoring.copy_number.hmm import Chains

PRIOR, LENGTHS = np.array([0.2, 0.5, 0.3]), np.array([3, 5, 1, 5])


def every_path(density, switch):
    """All paths through one chain, with their joint probabilities."""
    transition = (1 - switch) * np.eye(3) + switch * PRIOR
    paths = np.array(list(product(range(3), repeat=density.shape[1])))
    emitted = density[paths, np.arange(density.shape[1])].prod(axis=1)
    return paths, PRIOR[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(1) * emitted


@pytest.mark.parametrize("switch", [0.001, 0.1, 0.8])
def test_all_three_algorithms_agree_with_enumeration(switch):
    density = np.random.default_rng(1).lognormal(0, 3, (3, LENGTHS.sum(), 12))
    chains = Chains(LENGTHS, PRIOR, switch)
    posterior, log_likelihood = chains.posterior(density[:, chains.order])
    best = chains.viterbi(np.log(density[:, chains.order]))
    for column in range(density.shape[2]):
        total = 0
        for positions in np.split(np.arange(LENGTHS.sum()), LENGTHS.cumsum()[:-1]):
            paths, joint = every_path(density[:, positions, column], switch)
            marginals = [joint @ (paths == state) / joint.sum() for state in range(3)]
            packed = chains.unpack[positions]
            np.testing.assert_allclose(posterior[:, packed, column], marginals, atol=1e-5)
            np.testing.assert_array_equal(best[packed, column], paths[joint.argmax()])
            total += np.log(joint.sum())
        assert log_likelihood[column] == pytest.approx(total, abs=1e-4)
