import pytest

from bank import Bank


@pytest.fixture
def bank():
    with Bank() as bank:
        yield bank
