"""Pay in a step of DBOS."""

import os

import payer
from dbos import DBOS, SetWorkflowID, error


@DBOS.step()
def payment() -> str:
    return payer.act(DBOS.workflow_id)


@DBOS.workflow(**({"max_recovery_attempts": 0} if payer.WAY == "once" else {}))
def refund() -> str:
    return payment()


DBOS(config={"name": "refunds", "system_database_url": "sqlite:///dbos.db", "log_level": "CRITICAL"})
DBOS.launch()
if payer.PHASE == "start":
    with SetWorkflowID("A17"):
        refund()
try:
    DBOS.retrieve_workflow("A17").get_result()
    print("finishes", flush=True)
except error.DBOSException:
    print("fails", flush=True)
os._exit(0)  # Its threads would hold the process.
