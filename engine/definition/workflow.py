"""A workflow: an ordered list of nodes, frozen under a digest."""

import contextlib
import threading
from collections.abc import Callable, Coroutine
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, Unpack, overload

from typing_extensions import TypeVar

from ..artifacts import parse
from ..budget import Budget
from ..codec import Codec, codec_of
from ..digest import Registry, digest, remember
from ..errors import RemitError, bad_definition
from ..limits import NODES_MAX, checked_id
from ..readback import Unfit
from .annotations import allows_none, describe, plainly_differ
from .executor import Acting, Code, Executor
from .node import Node, Options, Placing, Trying, checked_node_id
from .plan import RESULT, Plan
from .target import target_of
from .wiring import Source, caller, last_outputs, local_names, storable_codec

if TYPE_CHECKING:
    from ..flow.failed import Failed

In = TypeVar("In", default=Any)
Out = TypeVar("Out", default=Any)
T = TypeVar("T")

_freezing = threading.RLock()

Adder = Callable[[Callable[..., Any]], Node[T]]


class NodeDecorator(Protocol):
    @overload
    def __call__(self, fn: Callable[..., Coroutine[Any, Any, T]], /) -> Node[T]: ...
    @overload
    def __call__(self, fn: Callable[..., T], /) -> Node[T]: ...


class Workflow(Registry, Generic[In, Out]):
    """It freezes when a host takes it or its `digest` is read."""

    def __init__(
        self,
        id: str,
        version: str = "1",
        input: type[In] | object = Any,
        output: type[Out] | object = Any,
        contract: object = None,
        rules: object = None,
        description: str = "",
        budget: Budget | None = None,
        team: bool = False,
    ) -> None:
        self.id = checked_id("a workflow's id", id)
        self.version = checked_id("a workflow's version", version)
        self.description = description
        if isinstance(contract, type):
            raise bad_definition(f"The contract of `{id}` is a class.", f"Give an instance: `{contract.__name__}()`.")
        self.contract = contract
        self.rules = rules
        if not isinstance(budget, Budget | None):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise bad_definition(
                f"The budget of `{id}` cannot be {budget!r:.80}.", "Give one like `Budget(steps=100)`."
            )
        self.budget = budget
        self.team = bool(team)
        self.nodes: dict[str, Node[Any]] = {}
        self._types = input, output
        self._sources: dict[str, Source] = {}
        self._plan: Plan | None = None
        self._home = caller().f_globals
        self.target = target_of(self._home)
        try:
            self._rules_ref = codec_of(Any).encode(rules).ref
        except Unfit as unfit:
            raise bad_definition(f"The rules of `{id}`: {unfit}.", "Give JSON data or a model.") from None
        with contextlib.suppress(NameError):
            self._wire()
        remember((input, output, contract), self._home)

    def __repr__(self) -> str:
        return f"<Workflow {self.id} version {self.version}>"

    @overload
    def node(self, fn: Callable[..., Coroutine[Any, Any, T]], /, **options: Unpack[Options]) -> Node[T]: ...
    @overload
    def node(self, fn: Callable[..., T], /, **options: Unpack[Options]) -> Node[T]: ...
    @overload
    def node(self, /, **options: Unpack[Options]) -> NodeDecorator: ...
    def node(self, fn: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
        """Add a node whose output is what its function returns."""
        return self._decorator(Code(), options) if fn is None else self._add(fn, Code(), options)

    def effect(self, adapter: Acting[T], /, **options: Unpack[Options]) -> Adder[T]:
        """Add a node whose function returns a request. Its output is the adapter's receipt, once that is applied."""
        if isinstance(adapter, type) or not hasattr(adapter, "executor"):
            raise bad_definition(f"{adapter!r:.80} is not an adapter.", "Give an instance: `@wf.effect(MyAdapter())`.")
        return self._decorator(adapter.executor(), options)

    def agent(self, agent: Acting[T], /, **options: Unpack[Options]) -> Adder[T]:
        """Add a node whose function returns a brief. Its output is what the agent submits, once that passes."""
        if isinstance(agent, type) or not hasattr(agent, "instructions"):
            raise bad_definition(f"{agent!r:.80} is not an agent.", "Give one: `@wf.agent(Agent(...))`.")
        return self._decorator(agent.executor(), options)

    def child(self, other: "Workflow[Any, T]", /, **options: Unpack[Options]) -> Adder[T]:
        """Add a node whose function returns the input for a run of `other`. Its output is that run's result."""
        from ..flow.parents import Child

        return self._decorator(Child(self._other(other)), options)

    @overload
    def map(
        self,
        other: "Workflow[Any, T]",
        /,
        concurrency: int = 50,
        collect: Literal[False] = False,
        **options: Unpack[Options],
    ) -> Adder[list[T]]: ...
    @overload
    def map(
        self, other: "Workflow[Any, T]", /, concurrency: int = 50, *, collect: bool, **options: Unpack[Options]
    ) -> "Adder[list[T | Failed]]": ...
    def map(
        self, other: "Workflow[Any, Any]", /, concurrency: int = 50, collect: bool = False, **options: Unpack[Options]
    ) -> Adder[Any]:
        """Add a node whose function returns a list of inputs for runs of `other`. Its output is their results.

        The first child to fail cancels the rest and fails the node. With `collect`, it gives a `Failed` instead.
        """
        from ..flow.parents import Map

        return self._decorator(Map(self._other(other), concurrency, collect), options)

    def loop(
        self,
        other: "Workflow[Any, T]",
        /,
        until: Callable[[T], Any] | None = None,
        limit: int = 5,
        **options: Unpack[Trying],
    ) -> Adder[T]:
        """Add a node that runs `other` on its function's value, then on each result, `until` one is good enough.

        Its output is the last result, also after `limit` rounds.
        """
        from ..flow.parents import Loop

        return self._decorator(Loop(self._other(other), until, limit), Options(**options))

    @overload
    def sleep(self, fn: Callable[..., Any], /, **options: Unpack[Options]) -> Node[datetime]: ...
    @overload
    def sleep(self, /, **options: Unpack[Options]) -> Adder[datetime]: ...
    def sleep(self, fn: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
        """Add a node whose function returns a timedelta or an aware datetime. Its output is the time that it woke."""
        from ..flow.timers import Sleep

        return self._decorator(Sleep(), options) if fn is None else self._add(fn, Sleep(), options)

    def signal(
        self,
        name: str,
        payload: type[T] | object = Any,
        timeout: timedelta | float | None = None,
        **options: Unpack[Placing],
    ) -> Node[T | None]:
        """Add a node, called `name`, that waits for that signal. Its output is the payload, or None after `timeout`."""
        from ..flow.timers import Signal

        return self._add(_nothing, Signal(payload, timeout), Options(**options, id=name))

    @property
    def digest(self) -> str:
        return self.plan.digest

    @property
    def plan(self) -> Plan:
        if self._plan is None:
            with _freezing:
                self._plan = self._plan or self._freeze()
        return self._plan

    @property
    def input(self) -> Codec[In]:
        return codec_of(self._types[0])

    @property
    def output(self) -> Codec[Out]:
        return codec_of(self._types[1])

    @cached_property
    def children(self) -> "list[Workflow[Any, Any]]":
        """Those of a frozen workflow."""
        return list(dict.fromkeys(node.child for node in self.nodes.values() if node.child and self.plan))

    @cached_property
    def depth(self) -> int:
        """How many levels of children it has."""
        return max((child.depth + 1 for child in self.children), default=0)

    @property
    def result_type(self) -> Any:
        """The declared type or, where there is none, that of the one node which is sure to be the last."""
        sources, may_be_none = last_outputs(self._sources)
        sure = len(sources) == 1 and not (may_be_none or sources[0].optional)
        return sources[0].type if self._types[1] is Any and sure else self._types[1]

    def read_result(self, body: bytes) -> Out:
        """With no output type declared, a result has the type of the last node, unless `Done` gave another."""
        sources, _ = last_outputs(self._sources)
        if self._types[1] is Any and len(sources) == 1 and not (codec := codec_of(sources[0].type)).plain:
            with contextlib.suppress(Unfit):
                if codec.encode(typed := codec.decode(body)).body == body:
                    return typed
        try:
            return self.output.decode(body)
        except Unfit:  # Made by an earlier version, and upgraded for its clean-up only.
            return parse(body)

    def planned(self, id: str) -> Node[Any]:
        """The node for an entry of the plan."""
        return self._result_check if id == RESULT else self.nodes[id]

    def _other(self, other: "Workflow[Any, Any]") -> "Workflow[Any, Any]":
        if other is self:
            raise bad_definition(f"Workflow `{self.id}` cannot be its own child.", "To repeat work, use `loop`.")
        return other

    def _decorator(self, executor: Executor, options: Options) -> Adder[Any]:
        return lambda fn: self._add(fn, executor, options)

    def _add(self, fn: Callable[..., Any], executor: Executor, options: Options) -> Node[Any]:
        if isinstance(fn, Node):
            fn = fn.__wrapped__
        if self._plan is not None:
            raise bad_definition(
                f"Workflow `{self.id}` is frozen: a host or a parent has taken it, or its digest has been read.",
                "Add every node first. In a notebook, run the cell that makes the Workflow again.",
            )
        if len(self.nodes) >= NODES_MAX:
            raise bad_definition(f"Workflow `{self.id}` has more than {NODES_MAX} nodes.", "Split it.")
        id = checked_node_id(fn, options) if callable(fn) else ""
        if id in self.nodes:
            raise bad_definition(f"Workflow `{self.id}` has two nodes called `{id}`.", 'Give one another: `id="..."`.')
        node = self.nodes[id] = Node[Any](fn, executor, options, local_names())
        try:
            self._wire()
        except NameError:
            pass  # A type that is defined further down: the freeze wires it.
        except RemitError:
            del self.nodes[id]
            raise
        remember(node.identity if id in self._sources else (fn, node.when), self._home)
        return node

    def _wire(self) -> None:
        for side, annotation in zip(("input", "output"), self._types, strict=True):
            storable_codec(annotation, f"The {side} of `{self.id}`")
        for id, node in self.nodes.items():
            if id not in self._sources:
                self._sources[id] = node.wire(self._types[0], self._sources)

    def _freeze(self) -> Plan:
        try:
            self._wire()
        except NameError as error:
            raise bad_definition(
                f"An annotation in `{self.id}` names `{error.name}`, which is not defined.",
                "Define or import it before the workflow is used, and not only under TYPE_CHECKING.",
            ) from None
        if not any(node.on == "success" for node in self.nodes.values()):
            raise bad_definition(f"Workflow `{self.id}` has no node that does its work.", "Add one with `@wf.node`.")
        nodes = [node.freeze(self._rules_ref, self._home) for node in self.nodes.values()]
        parts = self.id, self.version, self._types, self.contract, tuple(node.digest for node in nodes)
        if self._result_needs_checking():
            self._result_check = _result_node(self._types[1])
            nodes.append(self._result_check.freeze(self._rules_ref, self._home))
        schema = self.input.json_schema
        has_contract = self.contract is not None
        return Plan(
            self.id,
            self.version,
            digest((*parts, "team") if self.team else parts, self._home),
            self._rules_ref,
            has_contract,
            tuple(nodes),
            schema,
            self.budget,
            self.team,
        )

    def _result_needs_checking(self) -> bool:
        output = self._types[1]
        sources, may_be_none = last_outputs(self._sources)
        what = f"Workflow `{self.id}` has the output type {describe(output)}"
        if all(plainly_differ(source.type, output) for source in sources):
            raise bad_definition(
                f"{what}, but its last node, `{sources[0].id}`, gives {describe(sources[0].type)}.",
                'Make the two agree, or give that node `on="always"` if it only cleans up.',
            )
        if not allows_none(output) and (optional := [source.id for source in sources if source.optional]):
            raise bad_definition(
                f"{what}, but its result is None when the optional node `{optional[0]}` fails.",
                "Allow None in the output type, or add a last node that gives the result.",
            )
        return output is not Any and (may_be_none or any(source.type != output for source in sources))


def _nothing() -> None:
    """A signal node has no function of its own."""


def _result_node(output: Any) -> Node[Any]:
    def result(previous: Any) -> Any:
        return previous

    result.__annotations__ = {"previous": output, "return": output}
    node = Node[Any](result, Code(), {"id": RESULT}, {})
    node.wire(output, {})
    return node
