"""Several cores give what one gives, and stop when asked."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Event

import numpy as np
import pandas as pd
import pytest
from support import small_study
from threadpoolctl import threadpool_info, threadpool_limits

import cfdna_core
from cfdna_core import Cancelled, Population, parallel
from cfdna_core.evaluation.embedding import tsne
from cfdna_core.frontend import watched


@pytest.mark.slow
def test_a_validation_and_a_comparison_do_not_depend_on_the_threads(monkeypatch):
    study, found = small_study("coverage", 16, 6, population=Population(8, 4)), []
    for threads in (1, 4):
        monkeypatch.setattr(parallel, "MOST_THREADS", threads)
        record = cfdna_core.validate(study.tables, samples=study.samples)
        scores = cfdna_core.compare(study.tables, "old", ["dagip", "combat"], samples=study.samples)
        found.append((record.figures, record.learning, scores, record.model.checksum))
    for one, several in zip(found[0][:3], found[1]):
        pd.testing.assert_frame_equal(one, several, rtol=1e-6)
    assert found[0][3] == found[1][3]


def test_a_cancelled_job_starts_no_further_steps(monkeypatch):
    monkeypatch.setattr(parallel, "MOST_THREADS", 2)
    cancel, started = Event(), []

    def step(number):
        started.append(number)
        cancel.set()
        Event().wait(0.01)

    with pytest.raises(Cancelled), watched(None, cancel):
        parallel.each(step, range(1000), "Stepping")
    assert len(started) < 500


def blas_threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


@pytest.fixture
def two_blas_threads():
    """Set by a thread that ends, since threadpoolctl heeds no other while that one lives."""
    import openTSNE  # noqa: F401 (it loads SciPy's BLAS)

    with ThreadPoolExecutor(1) as pool:
        limit = pool.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limit.restore_original_limits)


@pytest.mark.usefixtures("two_blas_threads")
@pytest.mark.parametrize("second", ["steps", "t-SNE"])
def test_overlapping_jobs_leave_blas_and_warnings_as_they_found_them(second, monkeypatch):
    """The job that starts first also ends first."""
    monkeypatch.setattr(parallel, "MOST_THREADS", 2)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    first_runs, second_runs, first_ended, seen = Event(), Event(), Event(), set()

    def early(_):
        first_runs.set()
        assert second_runs.wait(30)

    def late(*_):
        with threadpool_limits(1, "blas") if second == "t-SNE" else nullcontext():
            second_runs.set()
            assert first_ended.wait(30)
            seen.update(blas_threads())

    monkeypatch.setattr("openTSNE.TSNE.fit", late)
    jobs = {
        "steps": lambda: parallel.each(late, range(2), "Second"),
        "t-SNE": lambda: tsne(np.eye(9), seed=0),
    }
    with ThreadPoolExecutor(2) as users:
        before = blas_threads(), list(warnings.filters)
        first = users.submit(parallel.each, early, range(2), "First")
        first.add_done_callback(lambda _: first_ended.set())
        assert first_runs.wait(30)
        users.submit(jobs[second]).result()
        first.result()
        assert (blas_threads(), warnings.filters) == before
    assert seen == {1} and set(blas_threads()) == {2}
