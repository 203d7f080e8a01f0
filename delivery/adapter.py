"""An adapter: how one kind of outside action is done, and how to find out whether it was."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_args, get_origin

if TYPE_CHECKING:
    from ..engine.definition.executor import Executor

Request = TypeVar("Request")
Receipt = TypeVar("Receipt")


@dataclass(frozen=True)
class Pending:
    """The platform has accepted the request and not finished it."""


@dataclass(frozen=True)
class NotApplied:
    """The platform has no trace of the key.

    A batch gives `rest` if only some of its items were applied: the receipt that says which.
    """

    rest: Any = None


class Mismatch(Exception):
    """What was read back under the key is not what was requested. Nothing more is sent until a person resolves it."""


class Adapter(Generic[Request, Receipt]):
    """Each method may be `def` or `async def`, and may take `ctx` by that name.

    `execute(request, key)` returns a receipt or `Pending()`. It raises `Failure` when it is refused for good, and
    `Transient` when it is sure that nothing was sent. Any other error, or its timeout, makes the outcome unknown.

    `reconcile(request, key)` returns a receipt, `NotApplied()`, `Pending()` or a `Failure`. Anything else, and anything
    raised, leaves the outcome unknown. Without it, a person resolves an unknown outcome.

    `execute_rest(request, key)` is for an action of many parts. It takes the place of `execute` after the first send,
    and sends only the parts that it finds missing.

    `resources(request)` names what the action needs to itself until it is settled.
    """

    name: str
    version: str = "1"
    target: str = ""
    """Which account or system it acts on. An approver sees it, so it holds no secret."""
    local: bool = False
    """It acts on the machine that runs it, so no other can look the action up."""
    timeout: float = 60.0
    settle: float = 30.0
    """How long after its sender has gone an action can still land, or still be missing from a lookup."""
    idempotent: bool = False
    """The platform honours `key`, so sending again is safe."""
    repeatable: bool = False
    """A later generation may simply do it anew."""

    # Untyped here, because a subclass chooses the shape of each.
    execute: Any = None
    reconcile: Any = None
    execute_rest: Any = None
    resources: Any = None

    def types(self) -> tuple[type[Request], type[Receipt]]:
        """The types of its request and its receipt: by default those in `Adapter[...]`."""
        return _arguments(getattr(self, "__orig_class__", type(self)))

    def executor(self) -> "Executor":
        from .executor import EffectExecutor

        return EffectExecutor(self)


def _arguments(kind: Any) -> tuple[Any, Any]:
    origin: Any = get_origin(kind) or kind
    given = dict(zip(origin.__parameters__, get_args(kind), strict=False))
    found: tuple[Any, ...] = (Request, Receipt)
    bases: tuple[Any, ...] = origin.__dict__.get("__orig_bases__", origin.__bases__)
    for base in bases:
        if Adapter in getattr(get_origin(base) or base, "__mro__", ()):
            found = _arguments(base[tuple(given.get(each, Any) for each in free)] if (free := _free(base)) else base)
            break
    request, receipt = (given.get(each, Any) if isinstance(each, TypeVar) else each for each in found)
    return request, receipt


def _free(base: Any) -> tuple[Any, ...]:
    return base.__parameters__ if get_origin(base) else ()
