"""Progress rises from wherever the work is, and belongs to one job."""

from threading import Event, Thread

import pytest
from support import small_study

import cfdna_core
from cfdna_core import Cancelled, parallel
from cfdna_core.progress import steps, tell, watched


def test_nested_loops_fill_the_bar_in_order():
    shown = []
    with watched(lambda fraction, message: shown.append(fraction), None):
        for _ in steps(range(2), "Outer"):
            list(steps(range(3), "Inner"))
            tell(0.5, "Half of the rest")
        list(steps(range(2), "After"))
    assert shown == sorted(shown) and shown[0] == 0 and shown[-1] == 1
    assert len(set(shown)) > 8


def test_a_step_on_another_core_can_be_cancelled(monkeypatch):
    monkeypatch.setattr(parallel, "MOST_THREADS", 2)
    cancel, ended = Event(), []

    def step(number):
        cancel.set()
        tell(0, "Working")
        ended.append(number)

    with pytest.raises(Cancelled), watched(None, cancel):
        parallel.each(step, range(2), "Stepping")
    assert not ended


def test_cancelling_one_job_leaves_others_alone():
    cancel, models = Event(), []
    cancel.set()
    tables = small_study("positive", 8, 0).tables
    other = Thread(target=lambda: models.append(cfdna_core.fit(tables, method="combat")))
    with pytest.raises(Cancelled), watched(None, cancel):
        other.start()
        other.join()
        cfdna_core.fit(tables, method="combat")
    assert models[0].verdict.grade
