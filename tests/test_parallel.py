"""Several cores give what one gives, and stop when asked."""

from threading import Event

import pandas as pd
import pytest
from support import small_study

import cfdna_core
from cfdna_core import Cancelled, Population, parallel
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
