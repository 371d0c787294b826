import pytest

from tests.providers.endpoint import Endpoint


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server
