"""Commands with which a person reads the task board and gives verdicts."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar

from cyclopts import App, Parameter

from ....engine.errors import bad_input
from ....engine.runs.audit import actor
from ....owner import Board, Caller, Move
from ....owner.board.arguments import ID_MAX, checked_name, checked_task
from ....owner.board.reading.pages import PAGE_ROWS
from ....owner.board.reading.totals import scope_names
from ....owner.board.task_rows import find_task
from ...boards import board_totals
from ...host import Host
from ...text.board import detail_lines, fact_lines, handoff_lines, overview_lines, scope_lines, warning_lines
from ..options import COMMON, Common, TaskId
from ..terminal import Terminal

T = TypeVar("T")

By = Annotated[str | None, Parameter(help="The name to record. By default, your user name.")]

board = App(name="board", help="Read the task board, and give verdicts.")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Scoped(Common):
    scope: str | None = None
    """The board's name. By default the task's, or the ledger's only one."""

    def with_board(self, task: int, by: str | None, use: Callable[[Board], Coroutine[Any, Any, T]]) -> T:
        """Whoever can open the ledger leads every scope in it."""
        scope = None if self.scope is None else checked_name("a scope", self.scope)
        name = checked_name("a name", actor({"by": by}))
        checked_task(task)

        async def main(host: Host) -> T:
            found = await (await host.ledger()).read(lambda snapshot: find_task(snapshot, scope, task))
            return await use(host.board(Caller(found.scope, name, lead=True)))

        return self.with_host(main)


SCOPED = Scoped()


@board.default
def read(
    task: int | None = None,
    /,
    *,
    limit: int = PAGE_ROWS,
    cursor: int | None = None,
    page_token: str | None = None,
    late_cursor: int | None = None,
    late_page_token: str | None = None,
    handoff_cursor: int | None = None,
    common: Scoped = SCOPED,
) -> None:
    """Show what waits for a verdict, what is open and the late blockers, or one task in full.

    Parameters
    ----------
    task
        A task's id.
    limit
        How many rows each list has, up to 100.
    cursor
        Go on from an earlier page of tasks, or of one task's facts.
    page_token
        Goes with the cursor of a page of tasks.
    late_cursor
        Go on from an earlier page of late blockers.
    late_page_token
        Goes with that cursor.
    handoff_cursor
        Go on from an earlier page of one task's handoffs.
    """
    if handoff_cursor is not None and (task is None or cursor is not None):
        raise bad_input("--handoff-cursor pages the handoffs of one task.", "Give the task's id, and no --cursor.")
    terminal, late = Terminal.current, (late_cursor, late_page_token)

    async def one_task(board: Board) -> None:
        assert task is not None
        if handoff_cursor is not None:
            page = await board.page("handoffs", task, limit, handoff_cursor, page_token, *late)
            terminal.answer(page, *handoff_lines(page.handoffs, page.pagination))
        elif cursor is None and page_token is None:
            detail = await board.detail(task, limit, *late)
            terminal.answer(detail, *detail_lines(detail))
        else:
            page = await board.page("facts", task, limit, cursor, page_token, *late)
            terminal.answer(page, *fact_lines(page.facts, page.pagination))

    async def whole_board(host: Host) -> None:
        ledger = await host.ledger()
        names = await ledger.read(partial(scope_names, limit=ID_MAX)) if common.scope is None else [common.scope]
        if len(names) != 1 and not terminal.as_json:
            return await _list_scopes(host)
        verdict = f"remit board accept|reject TASK{ledger.location.option()}"
        pages: list[dict[str, Any]] = []
        lines: list[str] = []
        for name in names:
            board = host.board(Caller(checked_name("a scope", name), actor({})))
            page = await board.page("tasks", None, limit, cursor, page_token, *late)
            waiting = await board.waiting(limit)
            pages.append(dict(page) | {"waiting": waiting})
            lines += overview_lines(page, waiting, verdict)
        return terminal.answer(pages, *lines)

    if task is None:
        common.with_host(whole_board)
    else:
        common.with_board(task, None, one_task)


@board.command
def scopes(*, common: Common = COMMON) -> None:
    """List every scope with its totals, and count rows that are filed under the wrong one."""
    common.with_host(_list_scopes)


@board.command
def accept(
    task: TaskId, /, *, note: str | None = None, waiver: str | None = None, by: By = None, common: Scoped = SCOPED
) -> None:
    """Close a submitted task as done.

    Parameters
    ----------
    note
        Recorded with the verdict.
    waiver
        Why it may lack evidence or a receipt. This lifts no blocker.
    """
    _tell(common.with_board(task, by, lambda board: board.accept(task, note, waiver)))


@board.command
def reject(task: TaskId, /, *, reason: str, by: By = None, common: Scoped = SCOPED) -> None:
    """Send a submitted task back, or reopen a closed one.

    Parameters
    ----------
    reason
        What must change.
    """
    _tell(common.with_board(task, by, lambda board: board.reject(task, reason)))


@board.command
def cancel(task: TaskId, /, *, note: str | None = None, by: By = None, common: Scoped = SCOPED) -> None:
    """Close a task as not done.

    Parameters
    ----------
    note
        Recorded with the verdict.
    """
    _tell(common.with_board(task, by, lambda board: board.cancel(task, note)))


@board.command
def resolve(task: TaskId, blocker: int, /, *, reason: str, by: By = None, common: Scoped = SCOPED) -> None:
    """File a decision that resolves one of a task's blockers.

    Parameters
    ----------
    blocker
        The blocker's id, without its `#`.
    reason
        What was decided.
    """
    decision = common.with_board(task, by, lambda board: board.fact(task, "decision", reason, resolves=blocker))
    Terminal.current.answer(decision, f"Blocker #{blocker} of task {task} is resolved.")


async def _list_scopes(host: Host) -> None:
    totals = await board_totals(host)
    Terminal.current.answer(totals, *scope_lines(totals))


def _tell(move: Move) -> None:
    Terminal.current.answer(move, f"Task {move.id} is {move.status}.", *warning_lines(move.warnings))
