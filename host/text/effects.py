"""Lay out effects for a person. An approver sees the whole request, with nothing cut or hidden."""

import re
import unicodedata
from collections.abc import Sequence

from ...delivery import Effect
from ...engine.artifacts import canonical, parse
from .inert import as_json, one_line
from .runs import brief, columns, local

# Unicode's default-ignorable letters and marks (fillers and variation selectors), and the blank braille cell.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def effect_detail(effect: Effect) -> list[str]:
    facts = {
        "Run": f"{effect.run_id} of {effect.workflow}, node {effect.node}, generation {effect.generation}",
        "Target": one_line(effect.target),
        "Request": exact(effect.request),
        "Receipt": exact(effect.receipt) if effect.state == "applied" else "",
        "Key": effect.key,
        "Revision": str(effect.revision) if effect.state == "unknown" else "",
        "Asks": one_line(effect.reason or ""),
        "Expires": local(effect.expires_at) if effect.expires_at and not effect.settled_at else "",
        "Approved": f"by {effect.approved_by} at {local(effect.approved_at)}" if effect.approved_at else "",
        "Error": one_line(effect.error.message) if effect.error else "",
    }
    if earlier := effect.earlier:
        facts["Earlier"] = f"effect {earlier.id} ({earlier.adapter}) was applied to {one_line(earlier.target) or '-'}"
        facts |= {" request": exact(earlier.request), " receipt": exact(earlier.receipt)}
    lines = [f"  {name:<10}{text}".replace("\n", "\n" + " " * 12) for name, text in facts.items() if text]
    return [f"Effect {effect.id} ({effect.adapter}) is {effect.state}", *lines]


def effect_listing(effects: Sequence[Effect]) -> list[str]:
    if not effects:
        return ["No effects."]
    rows = [(e.id, e.adapter, e.state, e.run_id or "", local(e.created_at), brief(e.request, 60)) for e in effects]
    waiting = [line for each in effects if each.state in ("asking", "unknown") for line in ("", *effect_detail(each))]
    return [*columns([("EFFECT", "ADAPTER", "STATE", "RUN", "MADE", "REQUEST"), *rows]), *waiting]


def exact(value: object) -> str:
    """JSON with the characters that take no room on a screen spelt out."""
    value = parse(canonical(parse(as_json(value))))  # As it is stored, whether or not the adapter's types are at hand.
    text = as_json(value)
    text = text if len(text) <= 100 else as_json(value, indent=2)
    return re.sub(r"[^\n -~]", lambda c: ascii(c[0])[1:-1] if _is_unseen(c[0]) else c[0], text)


def _is_unseen(character: str) -> bool:
    return unicodedata.category(character)[0] in "CZ" or _BLANK.match(character) is not None
