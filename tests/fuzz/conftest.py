"""A test's examples share one host."""

import pytest

from remit.host import BlockingHost


@pytest.fixture
def host(ledger):
    with BlockingHost(ledger) as host:
        yield host
