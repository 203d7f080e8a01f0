"""Lay out what an agent has spent and said."""

import textwrap
from collections.abc import Sequence

from ...engine import Message, NodeState
from .terminal import as_json, one_line


def usage_line(node: NodeState) -> list[str]:
    if not (usage := node.usage):
        return []
    counts = {"step": usage.steps, "tool call": usage.calls, "correction": usage.corrections}
    parts = [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items()]
    parts.append(f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out")
    return [f"Agent {node.id}: {', '.join(parts)}{'; submitted ungrounded' * (node.grounded is False)}"]


def conversation_lines(messages: Sequence[Message]) -> list[str]:
    """Every line of a content is indented, so that none can pass for a heading."""
    lines: list[str] = []
    for each in messages:
        step = f" step {each.step}:" if each.step else ":"
        lines.append(f"{each.node}{step} {each.role} {one_line(each.tool or '')}".rstrip())
        text = each.content if isinstance(each.content, str) else as_json(each.content)
        lines.append(textwrap.indent(text, "    "))
    return lines or ["No agent of this run has begun."]
