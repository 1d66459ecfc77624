"""A model of format 1 is scrubbed of its patients when it is saved again."""

import pytest
from lone_patient import CONTROLS, LEAST_LEFT, fit, population, unexplained
from support import ROOT

from cfdna_core import Model

FORMAT_1 = ROOT / "tests" / "released" / "format_1_lone_case"
RELEASED = [("factor_transport", "coverage"), ("combat", "fraction"), ("sfnmf", "lengths")]


@pytest.mark.parametrize(("method", "kind"), RELEASED)
def test_a_model_of_format_one_loses_the_patient_when_saved_again(method, kind):
    """The first release saved these from `fit(method, kind, "old")`, simulated with seed 0."""
    data = (FORMAT_1 / f"{method}_{kind}.cfdna").read_bytes()
    released = Model.from_bytes(data, "kit")
    saved_again = released.to_bytes()
    assert unexplained(data, kind, "old").min() < 1e-12
    never_seen = unexplained(fit(method, kind, "new").to_bytes(), kind, "old")
    signatures = released.corrector.fitted.shared.get("signatures")  # only a refit can mend them
    assert (unexplained(saved_again, kind, "old", signatures) > LEAST_LEFT * never_seen).all()

    again, tables = Model.from_bytes(saved_again, "kit"), population(kind).tables
    assert again.to_bytes() == saved_again
    for domain, other in (("new", "old"), ("old", "new")):
        unseen = tables[domain][CONTROLS : 2 * CONTROLS]
        assert again.apply(unseen, domain).equals(released.apply(unseen, domain))
        assert again.z_scores(unseen, domain).equals(released.z_scores(unseen, domain))
        assert again.qc(unseen, domain)["passed"].mean() >= 0.9
        assert again.qc(unseen, other)["passed"].mean() <= 0.1
