"""Lay out what agents and members have spent and said."""

import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from ...engine import Message, RunState
from ...engine.runs.reading.state import Usage
from .inert import as_json, one_line
from .runs import PARENT_KINDS, columns, counted, local

if TYPE_CHECKING:
    from ...engine import Letter, Member

_MEMBERS_SHOWN = 50


def usage_lines(state: RunState) -> list[str]:
    lines = [
        f"Agent {node.id}: {_spent(node.usage)}{'; submitted ungrounded' * (node.grounded is False)}"
        for node in state.nodes
        if node.usage
    ]
    if state.usage and state.usage.steps and any(node.kind in PARENT_KINDS for node in state.nodes):
        lines.append(f"Agents, with its children's: {_spent(state.usage)}")
    return lines


def _spent(usage: Usage) -> str:
    counts = {"step": usage.steps, "tool call": usage.calls, "correction": usage.corrections}
    parts = [counted(count, noun) for noun, count in counts.items()]
    return f"{', '.join(parts)}, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"


def conversation_lines(messages: Sequence[Message]) -> list[str]:
    """Every line of a content is indented, so that none can pass for a heading."""
    lines: list[str] = []
    for each in messages:
        step = f" step {each.step}:" if each.step else ":"
        lines.append(f"{each.node}{step} {each.role} {one_line(each.tool or '')}".rstrip())
        text = each.content if isinstance(each.content, str) else as_json(each.content)
        lines.append(textwrap.indent(text, "    "))
    return lines or ["No agent of this run has begun."]


def member_lines(members: "Sequence[Member]", *, whole: bool = False) -> list[str]:
    shown = members if whole else members[:_MEMBERS_SHOWN]
    rows = [("MEMBER", "STATUS", "UNREAD", "TURNS", "STEPS", "TOKENS IN", "TOKENS OUT", "MODEL", "TEAM")]
    for each in shown:
        counts = each.depth, each.turns, each.steps, each.input_tokens, each.output_tokens
        rows.append((each.name, each.status, *(f"{n:,}" for n in counts), one_line(each.model or ""), each.team))  # pyright: ignore[reportArgumentType]
    several = len({each.team for each in members}) > 1
    more = [f"And {len(members) - len(shown):,} more."] * (len(members) > len(shown))
    return [*columns([row if several else row[:-1] for row in rows]), *more]


def letter_lines(letters: "Sequence[Letter]") -> list[str]:
    """A letter to several is shown once. Its text is indented, so that no line of it can pass for a heading."""
    lines: list[str] = []
    for _, group in groupby(letters, lambda one: (one.team, one.at, one.origin, one.sender, one.subject, one.text)):
        first, *_ = copies = list(group)
        to = ", ".join(each.to + " (unread)" * (not each.read) for each in copies)
        subject = f", subject {as_json(first.subject)}" if first.subject else ""
        lines.append(f"{local(first.at)} {first.origin} {one_line(first.sender)} to {to}{subject}")
        lines.append(textwrap.indent(first.text, "    "))
    return lines or ["No letters."]
