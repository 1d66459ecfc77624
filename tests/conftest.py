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


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    """Gives effect to the markers that pyproject.toml describes."""
    from browser import CHROMIUM, HOW_TO_GET_IT
    from support import SHARED

    skips = {
        "needs_chromium": pytest.mark.skipif(not CHROMIUM, reason=HOW_TO_GET_IT),
        "needs_shared": pytest.mark.skipif(
            not SHARED.is_dir(), reason="the real data is not available"
        ),
    }
    for item in items:
        for name, skip in skips.items():
            if item.get_closest_marker(name):
                item.add_marker(pytest.mark.slow)
                item.add_marker(skip)
        quick = item.get_closest_marker("slow_unless")
        if quick and any(item.callspec.params[name] != each for name, each in quick.kwargs.items()):
            item.add_marker(pytest.mark.slow)
