"""The application that the workers run, and the target of the commands that remit prints."""

from typing import Any

from workloads import NEW, OLD

import bank
from remit.host import Host


def make_host(*, deployed: bool, **options: Any) -> Host:
    """After a deploy it holds only the new version of each workflow."""
    workflows = [*([] if deployed else OLD.values()), *NEW.values()]
    made = Host(workflows=workflows, authorize=bank.authorize, grace=0.4, **options)
    made.definitions.target = __file__
    return made


host = make_host(deployed=True)
