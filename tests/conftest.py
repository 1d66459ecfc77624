import os

import pytest

# Tests run in several processes, whose numerical threads would otherwise fight over the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """For the same reason. The command, the app and test_parallel.py still use several."""
    from cfdna_core import parallel

    parallel.MOST_THREADS = 1
