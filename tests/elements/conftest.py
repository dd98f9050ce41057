import pytest

from tests.elements.form import TOOLKITS, Form
from tests.elements.site import Site


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture(params=TOOLKITS)
def form(request, agent, site):
    return Form(agent, site, request.param)
