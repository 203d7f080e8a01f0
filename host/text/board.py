"""Put the task board into lines for a person. No text of a caller's can begin a line of its own."""

from collections.abc import Sequence

from ...owner import BoardPage, Fact, Handoff, Receipt, ScopeTotals, TaskDetail, TaskLine
from ...owner.board.views import LateBlocker, Notice, Pagination
from .inert import one_line
from .runs import columns, local

TEXT_CHARS_MAX = 2000


def overview_lines(page: BoardPage, waiting: Sequence[TaskLine], verdict_command: str) -> list[str]:
    assert page.totals
    totals = page.totals
    counts = ", ".join(f"{count:,} {status}" for status, count in totals.tasks.items() if count)
    lines = [f"Scope {one_line(page.scope)}: {counts or 'no tasks'}."]
    if waiting:
        lines += ["", f"Waiting for a verdict ({totals.submitted_tasks:,}): {verdict_command}", *_task_table(waiting)]
    listed = {task.id for task in waiting}
    if others := [task for task in page.tasks if task.id not in listed]:
        lines += ["", "Not closed", *_task_table(others)]
    lines += _more(page.pagination, "tasks")
    return lines + _late_lines(page.late_blockers, page.late_pagination, totals.blockers_late)


def scope_lines(scopes: Sequence[ScopeTotals]) -> list[str]:
    if not scopes:
        return ["No tasks."]
    rows: list[Sequence[str]] = [("SCOPE", "NOT CLOSED", "SUBMITTED", "ACCEPTED", "LATE BLOCKERS", "MISFILED ROWS")]
    for each in scopes:
        counts = each.open_tasks, each.submitted_tasks, each.tasks["accepted"], each.blockers_late
        rows.append((one_line(each.scope), *(f"{n:,}" for n in (*counts, sum(each.scope_integrity.values())))))
    return [*columns(rows), "To see one, add --scope NAME to `remit board`."]


def detail_lines(task: TaskDetail) -> list[str]:
    held = f", held by {one_line(task.claimant)}" if task.claimant else ""
    lines = [f"Task {task.id} in {one_line(task.scope)} is {task.status}{held}: {_text(task.title)}"]
    lines += [f"Note: {_text(task.note)}"] if task.note else []
    if check := task.verification:
        lines.append(f"Verification: {one_line(repr(check.command))} in {one_line(check.cwd)}")
        lines.append(f"Files: {one_line(', '.join(check.files))}")
    if task.facts:
        lines += ["", f"Facts ({task.counts.total:,})", *fact_lines(task.facts, task.facts_pagination)]
    lines += _late_lines(task.late_blockers, task.late_pagination, task.blockers)
    waivers = [(local(waiver.at), one_line(waiver.by), _text(waiver.reason)) for waiver in task.waivers]
    receipts = [_receipt_row(receipt, task) for receipt in task.receipts]
    handoffs = handoff_lines(task.handoffs, task.handoffs_pagination)
    for title, rows in ("Receipts", _table(receipts)), ("Handoffs", handoffs), ("Waivers", _table(waivers)):
        lines += ["", title, *rows] if rows else []
    lines += ["", *warning_lines(task.warnings)]
    lines += [f"Hidden: {count:,} {name} with another scope." for name, count in task.scope_integrity.items()]
    return [*lines, f"Next: {task.next}"]


def fact_lines(facts: Sequence[Fact], paging: Pagination | None) -> list[str]:
    rows = [(f"#{f.id}", local(f.at), one_line(f.by), _kind(f), f.confidence, _statement(f)) for f in facts]
    return _table(rows) + _more(paging, "facts")


def handoff_lines(handoffs: Sequence[Handoff], paging: Pagination | None) -> list[str]:
    rows = [(local(h.at), one_line(h.by), f"to {one_line(h.to)}", _text(h.note)) for h in handoffs]
    return _table(rows) + _more(paging, "handoffs", "handoff-")


def warning_lines(warnings: Sequence[Notice]) -> list[str]:
    return [f"{warning.code}: {warning.message}" for warning in warnings]


def _task_table(tasks: Sequence[TaskLine]) -> list[str]:
    rows = [
        (str(t.id), t.status, one_line(t.claimant or "-"), str(t.fact_count), str(t.blockers), one_line(t.title))
        for t in tasks
    ]
    return _table([("TASK", "STATUS", "CLAIMANT", "FACTS", "BLOCKERS", "TITLE"), *rows])


def _late_lines(blockers: Sequence[LateBlocker], paging: Pagination | None, total: int) -> list[str]:
    rows = [(f"#{b.id}", f"task {b.task_id}, {b.status}", one_line(b.by), _statement(b)) for b in blockers]
    return ["", f"Late blockers ({total:,})", *_table(rows), *_more(paging, "late blockers", "late-")] if rows else []


def _receipt_row(receipt: Receipt, task: TaskDetail) -> tuple[str, ...]:
    outcome = receipt.outcome + ", lapsed" * (receipt.generation != task.generation)
    code = "" if receipt.exit_code is None else f"exit {receipt.exit_code}"
    logs = {"stdout": receipt.stdout, "stderr": receipt.stderr}
    refs = "  ".join(f"{name} {log.ref[:12]}" for name, log in logs.items() if log and log.bytes)
    return str(receipt.id), local(receipt.started_at), one_line(receipt.by), outcome, code, refs


def _kind(fact: Fact) -> str:
    if fact.kind == "blocker":
        return f"blocker, resolved by #{fact.resolved_by}" if fact.resolved_by else "blocker, unresolved"
    return fact.kind


def _statement(fact: Fact) -> str:
    line = f":{fact.evidence_line}" if fact.evidence_line else ""
    return _text(fact.statement) + (f" [{one_line(fact.evidence_path)}{line}]" if fact.evidence_path else "")


def _text(text: str) -> str:
    rest = len(text) - TEXT_CHARS_MAX
    return one_line(text[:TEXT_CHARS_MAX]) + (f"… ({rest:,} more characters with --json)" if rest > 0 else "")


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"  {line}" for line in columns(rows)]


def _more(paging: Pagination | None, what: str, prefix: str = "") -> list[str]:
    if not (paging and paging.has_more):
        return []
    token = f" --{prefix}page-token {paging.page_token}" if paging.page_token else ""
    return [f"There are more {what}: add --{prefix}cursor {paging.next_cursor}{token}"]
