"""The app changes its libraries' internals to keep data private, and stops if it cannot."""

import tomllib

import pytest
from packaging.requirements import Requirement
from starlette.formparsers import MultiPartParser
from streamlit import net_util
from support import ROOT

from cfdna_app import server


@pytest.mark.parametrize(
    ("owner", "name", "patch"),
    [
        (MultiPartParser, "spool_max_size", server.keep_uploads_in_memory),
        (net_util, "get_internal_ip", server.never_look_up_own_address),
        (net_util, "get_external_ip", server.never_look_up_own_address),
    ],
)
def test_a_missing_target_fails_loudly(owner, name, patch, monkeypatch):
    monkeypatch.setattr(net_util, "get_internal_ip", net_util.get_internal_ip)  # to restore it
    monkeypatch.delattr(owner, name)
    with pytest.raises(RuntimeError, match=f"{name} is gone"):
        patch()


def test_streamlit_has_a_ceiling():
    ranges = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (streamlit,) = (Requirement(line) for line in ranges if line.startswith("streamlit"))
    assert "<" in {each.operator for each in streamlit.specifier}
