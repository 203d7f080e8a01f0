"""`host.effects`: read the effect ledger, and decide what only a person may."""

import builtins
from collections.abc import Awaitable, Callable
from typing import Any, Unpack, get_args

from ..engine import Failure, Page, RemitError, Run
from ..engine.artifacts import Artifact
from ..engine.errors import bad_input
from ..engine.ledger.records import RunRow
from ..engine.ledger.snapshot import Snapshot
from ..engine.ledger.transaction import Transaction
from ..engine.limits import PAGE_MAX, checked_int, checked_label
from ..engine.outcomes import Outcome
from ..engine.redaction import storable
from ..engine.runs.audit import Audit, actor, once
from ..engine.runs.caller_input import checked, checked_by_schema
from ..engine.runs.children.relatives import descendants
from ..engine.runs.reading.lookup import cursor_number, find_run
from ..engine.runs.store import RunStore
from ..engine.runs.transitions import wake
from . import fences, records, restores
from .adapter import NotApplied
from .keeper import Keeper
from .reconciler import Look
from .schema import EffectRow
from .transitions import Course
from .views import Effect, Fence, State


class Effects:
    """An `id` may be any unique prefix. Each command is on disk when it returns, and gives the effect as it left it."""

    def __init__(self, keeper: Callable[[], Awaitable[Keeper]]) -> None:
        self._keeper = keeper

    async def list(
        self,
        *,
        run: Run[Any] | str | None = None,
        state: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page[Effect]:
        """Newest first. Those of a `run` include its descendants'."""
        keeper, limit, before = await self._keeper(), checked_int("A limit", limit, 1, PAGE_MAX), cursor_number(cursor)
        if state is not None and state not in get_args(State):
            raise bad_input(f"No effect has the state {state!r}.", f"Give one of {', '.join(get_args(State))}.")

        def look(snapshot: Snapshot) -> Page[Effect]:
            filters: dict[str, object] = {} if state is None else {"state": state}
            if run is not None:
                named = find_run(snapshot, run if isinstance(run, str) else run.id, None, None)
                filters["run"] = list(descendants(snapshot, [named.number]))
            found = records.page(snapshot, filters, before, limit + 1)
            views = records.listed(snapshot, [row for _, row in found[:limit]], keeper.adapters.port_of)
            return Page(views, str(found[limit - 1][0]) if len(found) > limit else None)

        return await keeper.site.ledger.read(look)

    async def get(self, id: str) -> Effect:
        keeper = await self._keeper()
        return await keeper.site.ledger.read(
            lambda at: records.views(at, [records.find(at, id)], keeper.adapters.port_of)[0]
        )

    async def approve(self, id: str, *, revision: int | None = None, **audit: Unpack[Audit]) -> Effect:
        """Let exactly this request be sent to exactly this target. `revision` is that of the effect as it was read."""

        def approve(course: Course, by: str) -> None:
            effect = _require(course, "approved", "asking")
            if effect.expires_ms is not None and course.tx.now_ms >= effect.expires_ms:
                hint = f"To ask anew: remit retry {effect.run_id}"
                raise RemitError("E_APPROVAL_EXPIRED", f"Effect {effect.id} has expired.", hint)
            effect.state, effect.approved_by, effect.approved_ms = "prepared", by, course.tx.now_ms
            course.emit("approved", by=by)
            wake(course.draft, "approval")

        return await self._command(id, ["approve"], approve, audit, revision)

    async def deny(self, id: str, *, reason: str = "", revision: int | None = None, **audit: Unpack[Audit]) -> Effect:
        """Refuse a request for approval. Its node fails with `E_DENIED`."""
        return await self._command(id, ["deny", storable(reason)], _stop("denied", reason, "asking"), audit, revision)

    async def revoke(self, id: str, *, reason: str = "", **audit: Unpack[Audit]) -> Effect:
        """Stop an effect that has been approved or allowed, and not sent. Its node fails with `E_DENIED`."""
        change = _stop("revoked", reason, "asking", "prepared")
        return await self._command(id, ["revoke", storable(reason)], change, audit)

    async def reconcile(self, id: str) -> Effect:
        """Look the outcome up now if this host holds the adapter, and otherwise have a worker do so."""
        keeper = await self._keeper()
        found = await keeper.site.ledger.read(lambda snapshot: records.find(snapshot, id))

        def begin(tx: Transaction) -> Look | None:
            course = self._course(keeper, tx, found)
            look = None
            if course.effect.unsettled:
                _require_no_sender(course)
                if keeper.adapters.port_of(found):
                    look = keeper.reconciler.begin_look(course)
                elif course.draft.run.reason == "outcome":
                    course.draft.run.due_ms, course.draft.run.for_person = tx.now_ms, False
            elif not course.effect.sends:
                _require(course, "reconciled", "unknown")
            keeper.site.store.save(tx, course.draft)
            return look

        if look := await keeper.site.ledger.write(begin, [found.run]):
            await keeper.reconciler.look(look)
        return await self.get(found.id)

    async def resolve(
        self, id: str, receipt: Any, *, reason: str = "", revision: int | None = None, **audit: Unpack[Audit]
    ) -> Effect:
        """Say what became of an unknown outcome: its receipt, `NotApplied()` to send it again, or a `Failure`."""
        note = {"reason": storable(reason) or None}
        if isinstance(receipt, NotApplied) and receipt.rest is not None:
            receipt = receipt.rest
        encoded = None if isinstance(receipt, NotApplied | Failure) else await self._receipt(id, receipt)

        def resolve(course: Course, by: str) -> Outcome | None:
            _require(course, "resolved", "unknown", "dispatched")
            _require_no_sender(course)
            if encoded:
                return course.apply(encoded, by=by, **note)
            if isinstance(receipt, Failure):
                return course.fail(receipt, by=by, **note)
            course.not_applied(by=by, **note)
            course.effect.restore = max((each.fence for each in restores.heeded(course.tx)), default=None)
            course.draft.run.retries = course.draft.run.interruptions = 0
            wake(course.draft, "outcome")
            return None

        said = encoded.ref if encoded else storable(repr(receipt))
        return await self._command(id, ["resolve", said], resolve, audit, revision)

    async def fence(self, adapters: str = "*", *, reason: str = "", **audit: Unpack[Audit]) -> Fence:
        """Send nothing more through the adapters with this name, in which `*` matches anything."""
        by, adapters = actor(audit), checked_label("an adapter's name", adapters)
        change = once(
            audit, ["fence", adapters], Fence, lambda tx: fences.raise_fence(tx, adapters, storable(reason), by)
        )
        return await (await self._keeper()).site.ledger.write(change)

    async def lift(self, adapters: str | None = None, **audit: Unpack[Audit]) -> Fence:
        by, site = actor(audit), (await self._keeper()).site
        adapters = None if adapters is None else checked_label("an adapter's name", adapters)
        change = once(audit, ["lift", adapters], Fence, lambda tx: fences.lift(tx, site.store, adapters, by))
        return await site.ledger.write(change)

    async def fences(self) -> builtins.list[Fence]:
        """Those that stand."""
        return await (await self._keeper()).site.ledger.read(fences.standing)

    async def _receipt(self, id: str, value: object) -> Artifact:
        keeper = await self._keeper()

        def look(snapshot: Snapshot) -> tuple[EffectRow, dict[str, Any]]:
            effect = records.find(snapshot, id)
            return effect, receipt_schema(snapshot, keeper.site.store, snapshot.run(effect.run), effect.node)

        effect, schema = await keeper.site.ledger.read(look)
        what, port = f"The receipt for `{effect.adapter}`", keeper.adapters.port_of(effect)
        return checked(what, port.receipt, value) if port else checked_by_schema(what, schema, value)

    async def _command(
        self,
        id: str,
        content: builtins.list[object],
        change: Callable[[Course, str], Outcome | None],
        audit: Audit,
        revision: int | None = None,
    ) -> Effect:
        keeper, by = await self._keeper(), actor(audit)
        found = await keeper.site.ledger.read(lambda snapshot: records.find(snapshot, id))

        def apply(tx: Transaction) -> Effect:
            course = self._course(keeper, tx, found)
            if revision not in (None, course.effect.revision):
                message = f"Effect {found.id} has asked anew, or has been sent, since revision {revision}."
                raise RemitError("E_STALE", message, f"Read it again: remit effects {found.id}")
            course.move(change(course, by))
            keeper.site.store.save(tx, course.draft)
            return records.views(tx, [course.effect])[0]

        answer = await keeper.site.ledger.write(once(audit, [*content, found.id], Effect, apply), [found.run])
        return records.typed(answer, keeper.adapters.port_of(found))

    def _course(self, keeper: Keeper, tx: Transaction, found: EffectRow) -> Course:
        store = keeper.site.store
        draft = store.current(tx, found.run)
        if draft.events:  # Its worker was found gone, and the effect must show that first.
            store.save(tx, draft)
            draft = store.current(tx, found.run)
        return keeper.course(tx, draft, found.id)


def receipt_schema(snapshot: Snapshot, store: RunStore, run: RunRow, node: str | None) -> dict[str, Any]:
    plan = store.plan(snapshot, run.digest)
    return (node in plan.positions and plan.node(node).output_schema) or {}


def given_up(reason: str) -> Failure:
    """For `resolve`, from someone who has found that the action failed."""
    return Failure("E_RESOLVED_FAILED", reason or "A person found that it had failed.")


def _stop(verb: str, reason: str, *states: State) -> Callable[[Course, str], Outcome]:
    def stop(course: Course, by: str) -> Outcome:
        effect = _require(course, verb, *states)
        message = f"Effect {effect.id} was {verb} by {by}{f': {reason}' if reason else '.'}"
        return course.deny("E_DENIED", storable(message), by=by)

    return stop


def _require(course: Course, verb: str, *states: State) -> EffectRow:
    effect = course.effect
    if effect.state not in states:
        hints = {
            "prepared": f"It waits to be sent. To stop it: remit revoke {effect.id}",
            "asking": f"Decide it: remit approve {effect.id}, or remit deny {effect.id}",
        }
        hint = hints.get(effect.state, f"`remit effects {effect.id}` shows it.")
        raise RemitError("E_STATUS", f"Effect {effect.id} is {effect.state}, and cannot be {verb}.", hint)
    return effect


def _require_no_sender(course: Course) -> None:
    if course.draft.run.worker:
        message = f"Effect {course.effect.id} is being sent at this moment."
        raise RemitError("E_STATUS", message, "Wait for its answer, or for its adapter's timeout.")
