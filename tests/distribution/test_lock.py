"""The lock file and the citation are renewed with what they repeat."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

import cfdna_core


def pins(name):
    lines = (ROOT / name).read_text().splitlines()
    listed = [Requirement(line) for line in lines if not line.startswith(("#", "-r "))]
    return {(canonicalize_name(each.name), str(each.specifier)) for each in listed}


def test_the_lock_holds_every_direct_pin():
    assert pins("requirements.txt") | pins("requirements-dev.txt") < pins("requirements-lock.txt")


def test_the_lock_names_no_index_and_no_path():
    assert "/" not in (ROOT / "requirements-lock.txt").read_text()


def test_the_citation_is_of_this_version():
    assert f"\nversion: {cfdna_core.__version__}\n" in (ROOT / "CITATION.cff").read_text()
