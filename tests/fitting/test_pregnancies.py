"""A model fitted on pregnancies remembers it, however they were marked."""

import pytest
from support import result_of, saved, small_study

import cfdna_core
from cfdna_core import Population

STUDY = small_study("coverage", 10, 0, population=Population(pregnancies=True))
PLAIN, IDS = STUDY.samples[["condition"]], STUDY.samples.index


@pytest.mark.parametrize(
    ("marks", "option", "is_remembered"),
    [
        ({}, True, True),
        ({"pregnant": "yes"}, False, True),
        ({"fetal_fraction": 0.1}, False, True),
        ({"fetal_fraction": 0.1, "pregnant": "no"}, False, False),
        ({"pregnant": ["yes"] * 2 + [""] * 18}, False, False),
        ({}, False, False),
    ],
)
def test_later_samples_are_read_as_most_of_the_study_was(marks, option, is_remembered):
    model = cfdna_core.fit(STUDY.tables, samples=PLAIN.assign(**marks), pregnancies=option)
    assert saved(model).description.pregnancies == is_remembered


def test_an_unmarked_row_of_the_study_is_still_no_pregnancy():
    result = result_of(STUDY.tables, PLAIN.assign(fetal_fraction=[None] + [0.1] * 19))
    assert result.model.description.pregnancies

    assert set(result.readouts()["old"].stated.query("is_pregnant").index) == set(IDS[1:10])
