"""Ask the host's authorizer whether a task's command, which a model may have written, may run."""

import inspect
import secrets
from datetime import UTC, datetime
from typing import cast

from ....delivery import Allow, Ask, Authorizer, Deny, Effect
from ....engine.log import logger
from ....engine.threads import in_thread
from ..caller import Caller
from ..refusals import refusal
from ..views import Check

ADAPTER = "board.verify"


async def require_permission(authorize: Authorizer, caller: Caller, task: int, check: Check, timeout: float) -> None:
    request = check.model_dump() | {"timeout": timeout, "scope": caller.scope, "caller": caller.id}
    now = datetime.now(UTC)
    effect = Effect(id=secrets.token_hex(8), adapter=ADAPTER, request=request, task_id=task, created_at=now)
    try:
        decision = cast("object", await in_thread(lambda: authorize(effect)))
        if inspect.isawaitable(decision):
            decision = await decision
    except Exception as error:
        logger().error("the authorizer failed", adapter=ADAPTER, task=task, exc_info=error)
        why = "its authorizer failed, as its log tells"
    else:
        if isinstance(decision, Allow):
            return
        why = decision.reason if isinstance(decision, Ask | Deny) else "its authorizer gave no decision"
    raise refusal("E_VERIFICATION_CAPABILITY", f"This host does not run the command of task {task}: {why}.")
