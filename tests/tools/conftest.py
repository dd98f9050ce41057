import pytest

from tests.tools.probe import Probe


@pytest.fixture
def probe(agent):
    return Probe(agent)
