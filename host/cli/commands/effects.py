"""Commands on the effect ledger."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from ....delivery import Effect, Effects, Fence, NotApplied
from ....delivery.commands import given_up
from ....engine.errors import bad_input
from ...host import Host
from ...text.effects import effect_detail, effect_listing
from ...text.inert import one_line
from ...text.runs import local, standing
from ..inputs import read_input
from ..options import AUDITED, COMMON, INPUT, Audited, Common, Target, read_pages
from ..target import load
from ..terminal import DONE, WAITING, Terminal

EffectId = Annotated[str, Parameter(help="An effect's id, or any unique prefix of it.")]
Reason = Annotated[str, Parameter(help="Why, for the record.")]


def effects(
    effect: EffectId | None = None,
    /,
    *,
    run: str | None = None,
    state: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
    common: Common = COMMON,
) -> None:
    """List effects, newest first, or show one. Those that wait for a person are shown in full.

    Parameters
    ----------
    run
        Only the effects of this run.
    state
        Only those that are asking, prepared, dispatched, unknown, applied, failed, denied or abandoned.
    limit
        How many to list.
    cursor
        Go on from an earlier listing.
    """
    if effect is not None:
        found = common.with_host(lambda host: host.effects.get(effect))
        Terminal.current.answer(found, *effect_detail(found))
        return

    async def read(host: Host) -> list[Effect]:
        return await read_pages(partial(host.effects.list, run=run, state=state), limit, cursor)

    listed = common.with_host(read)
    Terminal.current.answer(listed, *effect_listing(listed))


def approve(effect: EffectId, /, *, common: Audited = AUDITED) -> None:
    """Let exactly this request be sent to exactly this target. `remit effects EFFECT` shows them."""
    _decide(common, lambda effects: effects.approve(effect, **common.audit))


def deny(effect: EffectId, /, *, reason: Reason = "", common: Audited = AUDITED) -> None:
    """Refuse a request for approval. Its node fails."""
    _decide(common, lambda effects: effects.deny(effect, reason=reason, **common.audit))


def revoke(effect: EffectId, /, *, reason: Reason = "", common: Audited = AUDITED) -> None:
    """Stop an effect that has been approved or allowed, and not sent. Its node fails."""
    _decide(common, lambda effects: effects.revoke(effect, reason=reason, **common.audit))


def reconcile(effect: EffectId, target: Target | None = None, /, *, common: Common = COMMON) -> int:
    """Look an unknown outcome up now, with the target's adapter. Without a target, have a worker do so."""
    host = Host(common.ledger) if target is None else load(target, common.ledger)
    host.settings.worker = host.settings.create = False

    async def main() -> Effect:
        async with host:
            return await _tell(host, await host.effects.reconcile(effect))

    unsettled = asyncio.run(main()).state in ("unknown", "dispatched")
    return WAITING if unsettled else DONE


def resolve(
    effect: EffectId,
    /,
    *,
    receipt: Annotated[str | None, INPUT] = None,
    not_applied: bool = False,
    failed: bool = False,
    reason: Reason = "",
    revision: int | None = None,
    common: Audited = AUDITED,
) -> None:
    """Say what became of an effect whose outcome is unknown. With --receipt, it was applied.

    Parameters
    ----------
    not_applied
        It did not happen and no longer can: send it again.
    failed
        It did not happen and no longer can: fail its node.
    revision
        The one that you looked into. If the effect has been sent again since, nothing happens.
    """
    if (receipt is not None) + not_applied + failed != 1:
        found = common.with_host(lambda host: host.effects.get(effect))
        Terminal.current.note("\n".join([*effect_detail(found), ""]))
        raise bad_input(
            f"Find out what became of the key {found.key}, then give one verdict.",
            "--receipt JSON if it was applied; --not-applied to send it again; --failed to give it up.",
        )
    verdict = NotApplied() if not_applied else given_up(reason) if receipt is None else read_input(receipt, "receipt")
    _decide(common, lambda effects: effects.resolve(effect, verdict, reason=reason, revision=revision, **common.audit))


def fence(
    adapters: str | None = None,
    /,
    *,
    reason: Reason = "",
    lift: bool = False,
    list: bool = False,
    common: Audited = AUDITED,
) -> None:
    """Send no more effects, approved or not, until the fence is lifted.

    Parameters
    ----------
    adapters
        An adapter's name, in which `*` matches anything. By default, every adapter.
    lift
        Lift that fence.
    list
        Only list the fences that stand.
    """
    if list:
        found = common.with_host(lambda host: host.effects.fences())
        Terminal.current.answer(found, *map(_fence_line, found), *["No fence stands."] * (not found))
        return
    changed = common.with_host(
        lambda host: (
            host.effects.lift(adapters, **common.audit)
            if lift
            else host.effects.fence("*" if adapters is None else adapters, reason=reason, **common.audit)
        )
    )
    Terminal.current.answer(changed, _fence_line(changed))


def _fence_line(fence: Fence) -> str:
    if fence.lifted_at:
        return f"The fence over {fence.adapters!r} is lifted."
    why = f": {one_line(fence.reason)}" if fence.reason else "."
    return f"A fence stands over {fence.adapters!r}, raised by {fence.by} at {local(fence.raised_at)}{why}"


def _decide(common: Common, command: Callable[[Effects], Coroutine[Any, Any, Effect]]) -> None:
    async def main(host: Host) -> None:
        await _tell(host, await command(host.effects))

    common.with_host(main)


async def _tell(host: Host, effect: Effect) -> Effect:
    state = await (await host.run(effect.run_id)).state(brief=True)
    lines = [f"Run {state.id} is {standing(state)}.", *[f"Next: {state.next}"] * bool(state.next)]
    why = [state.error.message] if state.error and state.reason == "outcome" else []
    Terminal.current.answer(effect, *effect_detail(effect), "", *why, *lines)
    return effect
