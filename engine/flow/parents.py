"""Child, map and loop nodes: each gives its items to runs of another workflow, and waits for those."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from ..artifacts import Artifact, CorruptArtifact, canonical, parse
from ..definition.annotations import describe, failures_first, plainly_differ
from ..definition.executor import Code
from ..definition.plan import ChildPlan
from ..definition.wiring import is_async, local_names, resolved, storable_codec
from ..definition.workflow import Workflow
from ..errors import bad_definition
from ..ledger.records import RunRow
from ..ledger.transaction import Transaction
from ..limits import CONCURRENCY_MAX, DEPTH_MAX, ITEMS_MAX, VALUE_BYTES_MAX, checked_int
from ..outcomes import Failed, Outcome, Output, Problem, Wait
from ..readback import Unfit
from ..redaction import storable
from ..runs.children import items, relatives, tending
from ..runs.children.fanout import OVERDUE, Fanout, family_of, fanout_of, set_fanout
from ..runs.deferred import Deferred
from ..runs.draft import Draft
from ..worker.attempt import Attempt, Concluded
from ..worker.execution import wait
from . import failed

_WAIT = Wait("children", None)
_CANCELLED = Problem("E_CANCELLED", "It was cancelled.")


class Child(Code):
    kind = "child"

    def __init__(self, workflow: Workflow[Any, Any], concurrency: int = 1, collect: bool = False) -> None:
        if not isinstance(workflow, Workflow):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise bad_definition(f"{workflow!r:.80} is not a Workflow.", f"Write `@wf.{self.kind}(other_workflow)`.")
        if workflow.depth >= DEPTH_MAX:
            raise bad_definition(f"Children go at most {DEPTH_MAX} levels deep.", f"Flatten `{workflow.id}`.")
        concurrency = checked_int("A map's `concurrency`", concurrency, 1, CONCURRENCY_MAX, "E_DEFINITION")
        self.workflow = workflow
        self.child = ChildPlan(workflow.id, workflow.digest, concurrency, bool(collect), workflow.plan.acts)
        self.identity = bool(collect)

    def output_type(self, node: str, returns: Any) -> Any:
        if plainly_differ(returns, wanted := self.workflow.input.annotation):
            message = f"{node} gives {describe(returns)}, but `{self.workflow.id}` takes {describe(wanted)}."
            raise bad_definition(message, "Make the two annotations agree.")
        return self.workflow.result_type

    async def execute(self, attempt: Attempt) -> Outcome | Deferred:
        fanout = fanout_of(attempt.run)
        try:
            if fanout.node != attempt.node.id:
                return await self._begin(attempt, self._inputs(attempt, await attempt.call_node()), 1)
            if not fanout.live:
                return attempt.deciding(lambda _, draft: self._wait(attempt, draft, fanout_of(draft.run), fanout.total))
            if fanout.fault is not None:
                return attempt.deciding(partial(self._fail, attempt))
            return await self._finish(attempt, fanout)
        except CorruptArtifact as error:
            return Wait("recovery", Problem(error.code, error.message, afresh=True))

    def _inputs(self, attempt: Attempt, value: Any) -> Iterator[Artifact]:
        yield attempt.encode(self.workflow.input, value, f"input for `{self.workflow.id}`")

    async def _finish(self, attempt: Attempt, fanout: Fanout) -> Outcome | Deferred:
        (body,) = await self._results(attempt, 0)
        return Output(Artifact.of(body))

    async def _begin(self, attempt: Attempt, inputs: Iterator[Artifact], round: int) -> Deferred:
        """The items go in a page at a time, so that memory stays flat. None starts until all are there."""
        attempt.require_wanted()
        run, store, total = attempt.run, attempt.site.store, 0
        # A child that a new generation has superseded takes the same input again, and so knows what it did before.
        former: dict[str, list[int]] = {}

        def recall(draft: Draft, tx: Transaction) -> dict[str, list[int]]:
            if round == 1:
                tending.disown(tx, store, run, {node.id for node in draft.plan.nodes} - {run.node})
            if draft.plan.team and not self.workflow.plan.acts:
                return {}  # The turns of a team that is formed anew would otherwise inherit the old turns' budgets.
            return relatives.former_children(tx, run.number, self.workflow.id)

        def put(rows: list[tuple[int, Artifact, int | None]], _: Draft, tx: Transaction) -> None:
            if total == 0:
                tending.clear_items(tx, store, run)
            items.put(tx, run.number, [(position, tx.store(input), child) for position, input, child in rows])
            if (kept := [child for _, _, child in rows if child]) and self.workflow.plan.acts:
                store.effect_hooks.earmark(tx, family_of(run), relatives.descendants(tx, kept))

        if run.generation > 1:
            former = await wait(attempt.commit(recall))
        while True:
            page = enumerate(islice(inputs, items.PAGE_ITEMS), total)
            rows = [(at, input, same.pop() if (same := former.get(input.ref)) else None) for at, input in page]
            if len(rows) < items.PAGE_ITEMS:
                break
            await wait(attempt.commit(partial(put, rows)))
            total += len(rows)

        def decide(tx: Transaction, draft: Draft) -> Outcome:
            put(rows, draft, tx)
            draft.run.interruptions = 0  # Crashes count against one round, and not against a long loop.
            was = fanout_of(draft.run)
            fresh = Fanout(was.open, was.blocked, round=round, deadline_ms=was.deadline_ms if round > 1 else None)
            return self._wait(attempt, draft, fresh, total + len(rows))

        return attempt.deciding(decide)

    def _wait(self, attempt: Attempt, draft: Draft, fanout: Fanout, total: int) -> Outcome:
        """Go through the items from the first. Those that have succeeded stand."""
        deadline_ms = fanout.deadline_ms if fanout.node is None else None
        if attempt.node.timeout and not deadline_ms:
            deadline_ms = draft.now_ms + round(attempt.node.timeout * 1000)
        changes = {"node": attempt.node.id, "live": True, "total": total, "deadline_ms": deadline_ms}
        set_fanout(draft.run, fanout, started=0, fault=None, **changes)
        return _WAIT

    def _fail(self, attempt: Attempt, tx: Transaction, draft: Draft) -> Outcome:
        fanout = fanout_of(draft.run)
        if fanout.fault == OVERDUE:
            message = f"Node `{attempt.node.id}` took too long, and its children were cancelled."
            return Failed(Problem("E_TIMEOUT", message))
        child = tx.run(fanout.fault or 0)
        if child.status not in ("failed", "cancelled"):  # A person has retried it meanwhile.
            return self._wait(attempt, draft, fanout, fanout.total)
        problem = _problem(child.status, child.failure)
        message = storable(f"{self._name(tx, child, fanout)} (run {child.id} of `{child.workflow}`): {problem.message}")
        bodies = tx.bodies(problem.evidence).values()
        return Failed(replace(problem, message=message, next=None), tuple(map(Artifact.of, bodies)))

    def _name(self, tx: Transaction, child: RunRow, fanout: Fanout) -> str:
        return "The child"

    async def _results(self, attempt: Attempt, start: int) -> list[bytes]:
        """Those of a page of items, as JSON."""

        def read(_: Draft, tx: Transaction) -> list[bytes] | None:
            page = items.page(tx, attempt.run.number, start)
            if any(item.status not in ("succeeded", "failed", "cancelled") for item in page):
                return None
            refs = [item.result if item.status == "succeeded" else item.input for item in page]
            bodies = tx.bodies({ref for ref in refs if ref})
            values = [Artifact.read(ref, bodies.get(ref)).body if ref else b"null" for ref in refs]
            return [
                v if item.status == "succeeded" else _collected(item, v) for item, v in zip(page, values, strict=True)
            ]

        if (found := await wait(attempt.commit(read))) is None:  # A person has retried one meanwhile.
            raise Concluded(_WAIT)
        return found


class Map(Child):
    kind = "map"

    def output_type(self, node: str, returns: Any) -> Any:
        if plainly_differ(returns, list[Any]):
            raise bad_definition(f"{node} returns {describe(returns)}.", "A map's function returns a list of inputs.")
        is_list = get_origin(returns) is list and get_args(returns)
        result = super().output_type(f"{node}: each item", get_args(returns)[0] if is_list else Any)
        return failures_first(list[failed.Failed | result]) if self.child.collect else list[result]

    def _inputs(self, attempt: Attempt, value: Any) -> Iterator[Artifact]:
        name, codec = attempt.node.id, self.workflow.input
        if isinstance(value, str | bytes | Mapping | BaseModel) or not isinstance(value, Iterable):
            raise _invalid(f"Node `{name}` gave {type(value).__name__}, and a map needs a list of inputs.")  # pyright: ignore
        if len(given := list[Any](islice(value, ITEMS_MAX + 1))) > ITEMS_MAX:  # pyright: ignore
            raise _invalid(f"Node `{name}` gave more than {ITEMS_MAX:,} items. Split them, with a map in a map.")
        return (attempt.encode(codec, item, f"item at index {position}") for position, item in enumerate(given))

    async def _finish(self, attempt: Attempt, fanout: Fanout) -> Outcome | Deferred:
        pages: list[bytes] = []
        for start in range(0, fanout.total, items.PAGE_ITEMS):
            pages.append(b",".join(await self._results(attempt, start)))
            if sum(map(len, pages)) + len(pages) >= VALUE_BYTES_MAX:
                message = f"The results of `{attempt.node.id}` are more than 16 MiB together. "
                return attempt.stop_at(Problem("E_INVALID_OUTPUT", f"{message}Have each child give less, and upgrade."))
        attempt.progress = fanout.total, fanout.total
        return Output(Artifact.of(b"[%b]" % b",".join(pages)))

    def _name(self, tx: Transaction, child: RunRow, fanout: Fanout) -> str:
        return f"Item {items.position_of(tx, child.parent or 0, child.number)}"


class Loop(Child):
    kind = "loop"

    def __init__(self, workflow: Workflow[Any, Any], until: Callable[[Any], Any] | None, limit: int) -> None:
        super().__init__(workflow)
        self._limit = checked_int("A loop's `limit`", limit, 1, ITEMS_MAX, "E_DEFINITION")
        try:
            self._parameter = until and next(iter(inspect.signature(until).bind(None).signature.parameters.values()))
        except (TypeError, ValueError):
            raise bad_definition(f"`until` cannot be {until!r:.80}.", "Give a function of one result.") from None
        self._until = until
        self._scope = local_names()
        self.synchronous = not is_async(until)
        self.identity = until, limit
        self.bindings = [until]

    def output_type(self, node: str, returns: Any) -> Any:
        result = super().output_type(f"{node}: each result", super().output_type(node, returns))
        wanted = self._until and self._parameter and resolved(self._parameter.annotation, self._until, self._scope)
        self._judged = None if wanted in (None, Any) else storable_codec(wanted, f"{node}: its `until`")
        return result

    async def _finish(self, attempt: Attempt, fanout: Fanout) -> Outcome | Deferred:
        (body,) = await self._results(attempt, 0)
        attempt.progress = fanout.round, self._limit
        try:
            result = self._judged.decode(body) if self._judged else self.workflow.read_result(body)
            if fanout.round >= self._limit or (self._until and await attempt.execution.call(self._until, {}, result)):
                return Output(Artifact.of(body))
            input = self.workflow.input.decode(body)
        except Unfit as unfit:
            raise _invalid(f"The result of round {fanout.round} of `{attempt.node.id}` is refused: {unfit}.") from None
        return await self._begin(attempt, self._inputs(attempt, input), fanout.round + 1)

    def _name(self, tx: Transaction, child: RunRow, fanout: Fanout) -> str:
        return f"Round {fanout.round}"


def _problem(status: str | None, failure: str | None) -> Problem:
    return Problem.parse(failure) if status == "failed" and failure else _CANCELLED


def _collected(item: items.Item, input: bytes) -> bytes:
    problem = _problem(item.status, item.failure)
    return canonical({"input": parse(input), "run_id": item.id, "code": problem.code, "message": problem.message})


def _invalid(message: str) -> Concluded:
    return Concluded(Failed(Problem("E_INVALID_OUTPUT", storable(message))))
