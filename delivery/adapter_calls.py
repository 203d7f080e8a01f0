"""An adapter as the effect ledger calls it: checked, with its codecs, and with its answers put into a few findings."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..engine import Workflow
from ..engine.artifacts import Artifact
from ..engine.definition.wiring import CONTEXT, is_async, storable_codec
from ..engine.errors import Failure, Transient, bad_definition
from ..engine.limits import checked_id, checked_label, checked_seconds
from ..engine.outcomes import Problem
from ..engine.redaction import storable, summary, trace
from ..engine.worker.activity import Activity
from ..engine.worker.context import Context
from .adapter import Adapter, Mismatch, NotApplied, Pending

RESOURCES_MAX = 64
TARGET_CHARS_MAX = 500


@dataclass(frozen=True)
class Applied:
    receipt: Artifact


@dataclass(frozen=True)
class Refused:
    failure: Failure


@dataclass(frozen=True)
class Unsent:
    error: Transient


@dataclass(frozen=True)
class Absent:
    """`NotApplied`, with a batch's receipt encoded."""

    rest: Artifact | None = None


@dataclass(frozen=True)
class Doubt:
    problem: Problem
    lasting: bool = False
    """Looking again will not help."""


Finding = Applied | Pending | Refused | Unsent | Absent | Doubt


def doubt(message: str, error: BaseException | None = None, *, lasting: bool = False) -> Doubt:
    return Doubt(Problem("E_OUTCOME_UNKNOWN", storable(message), traceback=error and trace(error)), lasting)


def wants_context(method: Callable[..., Any]) -> bool:
    return CONTEXT in inspect.signature(method).parameters


class Port:
    """`acting` has the methods. It is the adapter itself, except where a test has put a fake in its place."""

    def __init__(self, adapter: Adapter[Any, Any], acting: Adapter[Any, Any] | None = None) -> None:
        self.adapter = adapter
        self.acting = acting or adapter
        self.name = checked_id(f"the `name` of {type(adapter).__name__}", getattr(adapter, "name", None))
        what = f"Adapter `{self.name}`"
        self.version = checked_id(f"the `version` of `{self.name}`", adapter.version)
        checked_seconds(f"The `timeout` of `{self.name}`", adapter.timeout, 0.001, "E_DEFINITION")
        checked_seconds(f"The `settle` of `{self.name}`", self.acting.settle, 0, "E_DEFINITION")
        request, receipt = adapter.types()
        self.request = storable_codec(request, f"{what}: its request")
        self.receipt = storable_codec(receipt, f"{what}: its receipt")
        rest = self.acting.execute_rest
        self._methods = {
            "execute": _Method(what, "execute", self.acting.execute, "request", "key"),
            "reconcile": self.acting.reconcile and _Method(what, "reconcile", self.acting.reconcile, "request", "key"),
            "execute_rest": rest and _Method(what, "execute_rest", rest, "request", "key"),
            "resources": adapter.resources and _Method(what, "resources", adapter.resources, "request"),
        }
        self.synchronous = not any(method and is_async(method.fn) for method in self._methods.values())

    @property
    def target(self) -> str:
        """Where a secret or the length has to be cut out, a digest keeps two targets from passing for one."""
        whole = str(self.adapter.target or "")
        shown = storable(whole, TARGET_CHARS_MAX, as_data=True)
        return whole if shown == whole else f"{shown} #{hashlib.sha256(ascii(whole).encode()).hexdigest()[:12]}"

    @property
    def can_look(self) -> bool:
        return bool(self._methods["reconcile"])

    @property
    def can_send_rest(self) -> bool:
        return bool(self._methods["execute_rest"])

    async def resources(self, activity: Activity, request: Artifact) -> list[str]:
        if not self._methods["resources"]:
            return []
        names = await self._call("resources", activity, request)
        names = sorted(
            {checked_label("a resource", name) for name in ([names] if isinstance(names, str) else names or ())}
        )
        if len(names) > RESOURCES_MAX:
            raise bad_definition(f"`{self.name}` names more than {RESOURCES_MAX} resources.", "Name coarser ones.")
        return names

    async def execute(self, activity: Activity, request: Artifact, key: str, *, again: bool = False) -> Finding:
        """It raises nothing. `again` says that it has been sent before: a part may have landed, whatever was said."""
        try:
            method = "execute_rest" if again and self.can_send_rest and not self.adapter.idempotent else "execute"
            answer = await self._call(method, activity, request, key)
            if isinstance(answer, Failure) or (isinstance(answer, NotApplied) and answer.rest is None):
                return doubt(f"`execute` returned {type(answer).__name__}; it must raise Failure or Transient")
            return self._finding("execute", answer)
        except Failure as failure:
            return Refused(failure)
        except Transient as error:
            return Unsent(error)
        except BaseException as error:
            return _thrown("execute", error)

    async def reconcile(self, activity: Activity, request: Artifact, key: str) -> Finding:
        try:
            answer = await self._call("reconcile", activity, request, key)
            if answer is None:  # Most often a forgotten `return`, even where a receipt may be None.
                return doubt(
                    "`reconcile` returned None; it must return a receipt, NotApplied(), Pending() or a Failure"
                )
            return self._finding("reconcile", answer)
        except (Exception, SystemExit) as error:
            return _thrown("reconcile", error)

    def _finding(self, method: str, answer: object) -> Finding:
        try:
            match answer:
                case Pending():
                    return answer
                case Failure():
                    return Refused(answer)
                case NotApplied(rest):
                    return Absent(None if rest is None else self.receipt.encode(rest))
                case _:
                    return Applied(self.receipt.encode(answer))
        except Exception as error:  # Even a validator's `Failure` says nothing of the action.
            return doubt(f"`{method}` returned what is not a receipt: {error}")

    async def _call(self, name: str, activity: Activity, request: Artifact, *rest: str) -> Any:
        method: _Method = self._methods[name]
        named = {CONTEXT: Context[Any](activity)} if method.wants_context else {}
        return await activity.execution.call(method.fn, named, self.request.decode(request.body), *rest)


def ports_of(workflow: Workflow) -> dict[str, Port]:
    """By node."""
    ports = {id: getattr(node.executor, "port", None) for id, node in workflow.nodes.items()}
    return {id: port for id, port in ports.items() if isinstance(port, Port)}


class _Method:
    def __init__(self, what: str, name: str, fn: Any, *parameters: str) -> None:
        try:
            self.wants_context = wants_context(fn)
            inspect.signature(fn).bind(*parameters, **{CONTEXT: None} if self.wants_context else {})
        except TypeError:
            hint = f"Write `def {name}(self, {', '.join(parameters)})`, with `ctx` last if it needs one."
            raise bad_definition(f"{what} has no `{name}` that can be called.", hint) from None
        self.fn: Callable[..., Any] = fn


def _thrown(method: str, error: BaseException) -> Doubt:
    if isinstance(error, Mismatch):
        return Doubt(Problem("E_MISMATCH", storable(f"what was read back is not what was requested: {error}")), True)
    return doubt(f"`{method}` raised {summary(error)}", error)
