"""The task board, as one caller sees it."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar, TypeVarTuple

from ...delivery import Authorizer
from ...engine.errors import bad_input
from ...engine.ledger.ledger import Ledger
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.transaction import Transaction
from ...engine.limits import checked_int
from ...engine.threads import in_thread
from . import verdicts, work
from .arguments import (
    NewFact,
    Verification,
    checked_name,
    checked_note,
    checked_task,
    checked_text,
    checked_verification,
)
from .caller import Caller
from .reading.detail import read_detail
from .reading.listings import submitted_tasks
from .reading.pages import PAGE_ROWS, PAGE_ROWS_MAX, Query, read_page
from .reading.totals import stats
from .refusals import refusal
from .tables import Confidence, Kind
from .task_rows import TaskRow, find_task
from .verdicts import Seen
from .verification.files import Survey, fix_check, survey
from .verification.permission import require_permission
from .verification.receipts import admit
from .verification.verifier import Verifier
from .views import (
    Accepted,
    BoardPage,
    Check,
    Fact,
    Handoff,
    Move,
    PageView,
    Rejected,
    Stats,
    TaskDetail,
    TaskLine,
    Verified,
)

T = TypeVar("T")
Rest = TypeVarTuple("Rest")

VERIFY_SECONDS = 60.0
VERIFY_SECONDS_MAX = 120.0


class Hosting(Protocol):
    """What a board needs of its host."""

    @property
    def authorize(self) -> Authorizer: ...

    async def ledger(self, *, starting_work: bool = False) -> Ledger: ...

    def before_exit(self, stop: Callable[[], None]) -> AbstractContextManager[None]:
        """Within the block, `stop` is called before a signal ends the process."""
        ...


class Board:
    """Each write is on disk when it returns, and one that is refused changes nothing."""

    def __init__(self, hosting: Hosting, caller: Caller) -> None:
        if not isinstance(caller, Caller):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise refusal("E_NO_AGENT", f"{caller!r:.80} is not a caller.")
        self.caller = caller
        self._hosting = hosting

    async def open(
        self, title: str, note: str | None = None, verification: Verification | Mapping[str, object] | None = None
    ) -> Move:
        """Add a task. With a `verification`, which only the lead may give, accepting it needs a passing receipt."""
        title, note, check = checked_text("A title", title), checked_note(note), None
        if verification is not None:
            if not self.caller.lead:
                hint = "Open it without one, or ask the lead."
                raise refusal("E_NOT_LEAD", "Only the lead opens a task with a verification.", hint)
            wanted = checked_verification(verification)
            pinned = (await self._hosting.ledger(starting_work=True)).location.is_postgresql
            check = await in_thread(lambda: fix_check(wanted, self.caller.workspace, pinned))
        return await self._commit(lambda tx: work.open_task(tx, self.caller, title, note, check), starting_work=True)

    async def claim(self, task: int, to: str | None = None) -> Move:
        """Take an open or rejected task. The lead may give it `to` someone else."""
        claimant = self.caller.id if to is None else checked_name("a claimant", to)
        return await self._write(work.claim, task, claimant)

    async def fact(
        self,
        task: int,
        kind: Kind,
        statement: str,
        evidence_path: str | None = None,
        evidence_line: int | None = None,
        confidence: Confidence = "PLAUSIBLE",
        resolves: int | None = None,
    ) -> Fact:
        """File a record on any task of the scope. A closed task takes only blockers."""
        fact = NewFact(kind, statement, evidence_path, evidence_line, confidence, resolves).checked()
        return await self._write(work.file_fact, task, fact)

    async def handoff(self, task: int, to: str, note: str) -> Handoff:
        """Leave a note for whoever goes on with the task. It changes no claimant."""
        return await self._write(work.hand_off, task, checked_name("a recipient", to), checked_text("A note", note))

    async def submit(self, task: int, note: str | None = None) -> Move:
        """Ask for a verdict."""
        return await self._write(work.submit, task, checked_note(note))

    async def verify(self, task: int, command: str, timeout: float = VERIFY_SECONDS) -> Verified:
        """Have the host run the task's command, which the caller repeats exactly. A failure is a receipt too."""
        if type(timeout) not in (int, float) or not 0.001 <= timeout <= VERIFY_SECONDS_MAX:
            raise bad_input(f"The timeout cannot be {timeout!r:.80} seconds.", "Allow from 1 ms to 120 seconds.")
        row = await self._find(task)
        check = admit(row, self.caller, command)
        await require_permission(self._hosting.authorize, self.caller, task, check, timeout)
        verifier = Verifier(await self._hosting.ledger(), self.caller, row, check, timeout)
        with self._hosting.before_exit(verifier.abort):
            return await verifier.run()

    async def accept(
        self, task: int, note: str | None = None, waiver: str | None = None, *, seen: Seen | None = None
    ) -> Accepted:
        """Close a submitted task as done. `waiver` says why it may lack evidence or a receipt."""
        note, waiver = checked_note(note), None if waiver is None else checked_text("A waiver's reason", waiver)
        check = (await self._find(task)).check if self.caller.lead and not waiver else None
        files = await self._survey(check) if check else None
        return await self._write(verdicts.accept, task, note, waiver, files, seen=seen)

    async def reject(self, task: int, reason: str, *, seen: Seen | None = None) -> Rejected:
        """Send a submitted task back, or reopen a closed one. Its receipts lapse."""
        return await self._write(verdicts.reject, task, checked_text("A reason", reason), seen=seen)

    async def cancel(self, task: int, note: str | None = None) -> Move:
        """Close a task as not done."""
        return await self._write(verdicts.cancel, task, checked_note(note))

    async def detail(
        self, task: int, limit: int = PAGE_ROWS, late_cursor: int | None = None, late_page_token: str | None = None
    ) -> TaskDetail:
        """One task, with its newest records uncut. The other arguments page its late blockers."""
        late = Query("summary", checked_task(task), limit, late_cursor=late_cursor, late_page_token=late_page_token)
        return await self._read(lambda snapshot: read_detail(snapshot, self.caller.scope, task, late))

    async def page(
        self,
        view: PageView = "tasks",
        task: int | None = None,
        limit: int = PAGE_ROWS,
        cursor: int | None = None,
        page_token: str | None = None,
        late_cursor: int | None = None,
        late_page_token: str | None = None,
    ) -> BoardPage:
        """Newest first. To go on, pass the `next_cursor` and `page_token` of the page before."""
        query = Query(view, task, limit, cursor, page_token, late_cursor, late_page_token)
        return await self._read(lambda snapshot: read_page(snapshot, self.caller.scope, query))

    async def waiting(self, limit: int = PAGE_ROWS) -> list[TaskLine]:
        """The tasks that have waited longest for a verdict."""
        checked_int("`limit`", limit, 1, PAGE_ROWS_MAX)
        return await self._read(lambda snapshot: submitted_tasks(snapshot, self.caller.scope, limit))

    async def stats(self) -> Stats:
        """The scope's totals, and the caller's current task."""
        return await self._read(lambda snapshot: stats(snapshot, self.caller))

    async def _find(self, task: int) -> TaskRow:
        checked_task(task)
        return await self._read(lambda snapshot: find_task(snapshot, self.caller.scope, task))

    async def _read(self, look: Callable[[Snapshot], T]) -> T:
        return await (await self._hosting.ledger()).read(look)

    async def _write(
        self,
        operation: Callable[[Transaction, Caller, int, *Rest], T],
        task: int,
        *rest: *Rest,
        seen: Seen | None = None,
    ) -> T:
        checked_task(task)

        def apply(tx: Transaction) -> T:
            if seen:
                seen.require(find_task(tx, self.caller.scope, task))
            return operation(tx, self.caller, task, *rest)

        return await self._commit(apply)

    async def _commit(self, apply: Callable[[Transaction], T], *, starting_work: bool = False) -> T:
        return await (await self._hosting.ledger(starting_work=starting_work)).write(apply)

    async def _survey(self, check: Check) -> Survey | None:
        return await in_thread(lambda: survey(check))
