"""Put times, values, runs and events into single lines."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ...engine import Event, NodeState, RunState
from .inert import as_json, inert, one_line

SUMMARY_CHARS_MAX = 200
PARENT_KINDS = "child", "map", "loop"


def duration(ms: int) -> str:
    if ms < 1000:
        return f"{ms} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def standing(state: RunState) -> str:
    words = f"waiting for {state.reason}" if state.reason else state.status
    words += ", but its worker is gone" * state.worker_gone
    return f"{words} ({' and '.join(state.requested)} requested)" if state.requested else words


def how_far(node: NodeState) -> str:
    if not (progress := node.progress):
        return ""
    words = f"{progress.done:,}" + ("" if progress.total is None else f" of {progress.total:,}")
    return words + {"map": " items", "loop": " rounds"}.get(node.kind, "")


def progress_line(event: Event) -> str | None:
    if not event.kind.startswith(("node.", "effect.", "agent.")) or event.kind in ("node.failed", "node.errored"):
        return None  # The log tells of errors and waits.
    attempt = f" (attempt {event.attempt})" if (event.attempt or 0) > 1 else ""
    cause = f": {event.data['cause']}" if "cause" in event.data else ""
    what = event.kind.removeprefix("node.").replace(".", " ")
    what += f" {one_line(event.data['tool'])}" if "tool" in event.data else ""
    return f"{event.at.astimezone():%H:%M:%S} {event.node} {what}{attempt}{cause}"


def event_line(event: Event) -> str:
    facts = {name: value for name, value in event.data.items() if name != "traceback"}
    details = [
        f"{name}={value[:12] if _is_ref(name) and isinstance(value, str) else brief(value)}"
        for name, value in facts.items()
    ]
    attempt = f" (attempt {event.attempt})" if (event.attempt or 0) > 1 else ""
    return inert(f"{local(event.at)}  {event.kind:<17} {event.node or ''}{attempt}  {' '.join(details)}".rstrip())


def brief(value: Any, most: int = SUMMARY_CHARS_MAX) -> str:
    text = as_json(value)
    return text if len(text) <= most else f"{text[:most]}…"


def _is_ref(name: str) -> bool:
    return name in ("input", "output", "receipt", "digest", "was", "payload", "brief", "reply", "evidence", "answer")


def local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned, and never cut, so that ids can be copied."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def listing(states: Sequence[RunState]) -> list[str]:
    rows = [
        (s.id, s.workflow, standing(s), local(s.created_at), s.parent_id or "", one_line(s.key or "")) for s in states
    ]
    table = [("RUN", "WORKFLOW", "STATUS", "STARTED", "PARENT", "KEY"), *rows]
    has_children = any(state.parent_id for state in states)
    return columns([row if has_children else (*row[:4], row[5]) for row in table]) if rows else ["No runs."]
