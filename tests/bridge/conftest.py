import pytest

from tests.bridge.registry import running_registry


@pytest.fixture
def registry():
    with running_registry() as running:
        yield running
