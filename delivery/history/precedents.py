"""Decide what an action of superseded work means for a new request."""

from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile

from ...engine.ledger.records import Step
from ..schema import EffectRow


def consult(
    effect: EffectRow, family: Sequence[EffectRow], held: Collection[str], root: int
) -> tuple[EffectRow | None, EffectRow | None]:
    """The applied effect whose receipt `effect` takes over; or else the one that a person must see it beside.

    `family` is oldest first, and `held` names those of it whose receipts nodes still hold.
    """
    applied = [each for each in family if each.state == "applied"]
    unclaimed = [each for each in applied if not each.repeatable and each.id not in held and each.id != effect.id]
    # Whatever was done up to the last clean-up may have been undone by it.
    intact = {each.id for each in takewhile(lambda each: not each.cleanup or each.id in held, reversed(applied))}
    if same := [each for each in unclaimed if _asks(each) == _asks(effect) and each.id in intact]:
        return next((each for each in same if each.held_run == effect.run), same[0]), None

    def undoes_a_fork(each: EffectRow) -> bool:
        """Another fork's clean-up may have undone an action that this one rests on."""
        return each.cleanup and (each.pool_owner or 0) > 0 and each.pool_owner != root

    # Another adapter may do the same deed, as a transfer does a card payment's. A clean-up does another.
    seen = {each.earlier for each in applied if each.approved_by}
    related = [
        each
        for each in unclaimed
        if not effect.repeatable
        and (each.adapter == effect.adapter or not (each.cleanup or effect.cleanup) or undoes_a_fork(each))
        and (each.id not in seen or each.node == effect.node)
    ]
    likeness = {each.id: (each.node == effect.node, each.adapter == effect.adapter) for each in related}
    return None, max(reversed(related), key=lambda each: likeness[each.id], default=None)


def claimed(run: int, family: Sequence[EffectRow], steps: Mapping[str, Step]) -> set[str]:
    """The effects whose receipts the run's nodes hold. A node that stands through an upgrade goes on holding its."""
    ours = sorted((e for e in family if e.state == "applied" and e.held_run == run), key=lambda each: each.held_at)
    holders = {each.held_node: each for each in ours}
    return {
        each.id for node, each in holders.items() if node and (step := steps.get(node)) and step.output == each.receipt
    }


def _asks(effect: EffectRow) -> tuple[str, str, str, str]:
    return effect.adapter, effect.version, effect.target, effect.request
