"""See one tool call through: validate, authorize, execute, verify, and store it as evidence."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..artifacts import Artifact, canonical, parse
from ..errors import Correctable, Failure
from ..readback import Unfit, find_unstorable
from ..runs.agents.conversation import Call
from ..worker.attempt import Attempt
from ..worker.context import Context
from .hooks import Hook
from .tool import Tool


def given_to(call: Call) -> dict[str, Any]:
    """The call's arguments as a JSON object. Raises `Correctable`."""
    given: Any = call.arguments or {}
    try:
        given = parse(given) if isinstance(given, str) else given
    except (ValueError, RecursionError) as error:
        raise Correctable(f"The arguments are not valid JSON ({error}). Send the whole call again.") from None
    if not isinstance(given, dict):
        raise Correctable("The arguments must be one JSON object.")
    if unfit := find_unstorable(given):  # pyright: ignore[reportUnknownArgumentType]
        raise Correctable(f"The arguments are refused: {unfit}.")
    return given  # pyright: ignore[reportUnknownVariableType]


async def obtain(attempt: Attempt, tool: Tool[..., Any], given: Mapping[str, Any]) -> Artifact:
    """The call's evidence. Raises `Correctable` for what the model can mend."""
    try:
        arguments = tool.arguments(canonical(given))
    except Unfit as unfit:
        raise Correctable(f"`{tool.name}` was not run: {unfit}.") from None
    ctx = Context[Any](attempt)
    offered: dict[str, Callable[[], Any]] = {"arguments": arguments.copy, "ctx": lambda: ctx}
    offered |= {name: partial(arguments.get, name) for name in arguments}
    if tool.is_permitted and not tool.is_permitted(ctx):
        raise Failure("E_DENIED", f"A call of `{tool.name}` was denied: the right to it has been withdrawn.")
    if tool.authorize:
        verdict = await ask(attempt, tool.authorize, offered)
        if verdict is not True and getattr(verdict, "allows", False) is not True:
            why = getattr(verdict, "reason", None) or f"its `authorize` gave {verdict!r:.80}"
            raise Failure("E_DENIED", f"A call of `{tool.name}` was denied: {why}", {"arguments": given})
    value = await attempt.execution.call(tool.__wrapped__, arguments | ({"ctx": ctx} if tool.wants_context else {}))
    result = attempt.encode(tool.result, value, f"result of `{tool.name}`").body
    if tool.verify:
        verdict = await ask(attempt, tool.verify, offered | {"result": lambda: tool.result.decode(result)})
        if not passes(verdict):
            message = f"A result of `{tool.name}` is not to be trusted: its `verify` gave {verdict!r:.80}."
            raise Failure("E_UNVERIFIED", message, {"arguments": given})
    return as_evidence(tool.name, given, result)


def as_evidence(tool: str, given: Mapping[str, Any], result: bytes) -> Artifact:
    return Artifact.of(b'{"arguments":%b,"result":%b,"tool":%b}' % (canonical(given), result, canonical(tool)))


async def ask(attempt: Attempt, hook: Hook, offered: Mapping[str, Callable[[], Any]]) -> Any:
    return await attempt.execution.call(hook.fn, hook.arguments(offered))


def passes(verdict: object) -> bool:
    """A check may refuse by raising, and so return nothing. Any other value may have been meant as a refusal."""
    return verdict is None or verdict is True
