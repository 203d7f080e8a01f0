"""Lay out what an agent has spent and said."""

import textwrap
from collections.abc import Sequence

from ...engine import Message, RunState
from ...engine.runs.state import Usage
from .lines import PARENT_KINDS, counted
from .terminal import as_json, one_line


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
