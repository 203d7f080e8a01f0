"""Start a run for each row of a file, under keys that let the same command pick them up."""

from dataclasses import replace
from functools import partial

from ....engine import RemitError, Run, Workflow
from ....engine.errors import bad_input
from ....engine.ledger.records import RunRow
from ....engine.ledger.snapshot import Snapshot
from ....engine.limits import PAGE_MAX, checked_label
from ....engine.runs.caller_input import JsonText
from ....engine.runs.starting import Start, by_keys
from ...host import Host
from ...text.runs import counted
from ..terminal import Terminal
from .keys import Round, earlier_runs
from .rows import Row, Rows

_BAD_ROWS_SHOWN = 10


class Batch:
    """Making one checks every row."""

    def __init__(self, workflow: Workflow, rows: Rows, key_from: str | None, priority: int, lane: str | None) -> None:
        self.lines = [line for line, _ in rows.records]
        self.has_own_keys = key_from is not None
        self._workflow, self._rows, self._key_from = workflow, rows, key_from
        self._starts: list[Start] = []
        self._key_lines: dict[str, int] = {}
        self._round: Round | None = None
        refusals: list[RemitError] = []
        for line, record in rows.records:
            try:
                row = rows.row(line, record)
                input, key = JsonText.of(row.value), self._key(row)
                self._starts.append(Start.of(workflow, input, key, priority, lane, what=rows.place(line)))
            except RemitError as error:
                if not error.message.startswith(rows.place(line)):  # It is about an option, and so about every row.
                    raise
                refusals.append(error)
                if len(refusals) == _BAD_ROWS_SHOWN:
                    break
        if refusals:
            said = "\n".join(error.message for error in refusals)
            said = said.replace(" is refused: field `", " is refused: column `") if rows.is_table else said
            said += "\nThe rows after that were not checked." * (len(refusals) == _BAD_ROWS_SHOWN)
            raise bad_input(said, f"{refusals[0].hint} Nothing was started.")

    async def start(self, host: Host, *, new: bool) -> list[Run]:
        if not self._starts:
            return []
        ledger = await host.ledger(starting_work=True)
        if self.has_own_keys:
            await ledger.read(self._check_keys)
            return await host.submit_many(self._starts)
        refs = [start.given or start.input.ref for start in self._starts]
        self._round = await ledger.read(lambda snapshot: Round.choose(snapshot, self._workflow.id, refs, new=new))
        if self._round.is_new and not new and any(node.acts for node in self._workflow.plan.nodes):
            await ledger.read(partial(self._refuse_repeats, is_repeat=self._round.number > 1))
        if self._round.is_new and self._round.number > 1:
            Terminal.current.note(
                f"These rows have been run before. This is round {self._round.number}: all run again."
            )
        keys = self._round.keys(range(len(refs)))
        self._starts = [replace(start, key=key) for start, key in zip(self._starts, keys, strict=True)]
        return await host.submit_many(self._starts)

    def runs(self, snapshot: Snapshot, first: int, count: int) -> list[RunRow]:
        """Those of some rows, once they have been started."""
        keys = [start.key for start in self._starts[first : first + count]]
        found = by_keys(snapshot, self._workflow.id, keys)
        return [found[key] for key in keys]

    async def close(self, host: Host) -> None:
        """Every run has ended, and the results have been given."""
        if self._round:
            await (await host.ledger()).write(self._round.close)

    def _key(self, row: Row) -> str | None:
        if self._key_from is None:
            return None
        where, field = self._rows.place(row.line), f"`{self._key_from:.80}`"
        if row.key is None or not str(row.key).strip():
            raise bad_input(f"{where} has no key in {field}.", "Give every row one.")
        try:
            key = checked_label("a key", str(row.key) if type(row.key) is int else row.key)
        except RemitError as error:
            raise bad_input(f"{where}, {field}: {error.message}", error.hint) from None
        if (first := self._key_lines.setdefault(key, row.line)) != row.line:
            raise bad_input(f"{where} repeats the key {key!r:.80} of line {first}.", "Give every row its own.")
        return key

    def _refuse_repeats(self, snapshot: Snapshot, is_repeat: bool) -> None:
        """With no key, a row that was run before cannot be told from a new one like it, and would act again."""
        inputs = [start.input.ref for start in self._starts]
        earlier = earlier_runs(snapshot, self._workflow.id, inputs)
        repeated = [(line, earlier[input]) for line, input in zip(self.lines, inputs, strict=True) if input in earlier]
        if repeated:
            line, run = repeated[0]
            message = f"{self._rows.place(line)} was run before, as run {run}, and would act again."
            message += f" So would {counted(len(repeated) - 1, 'more row')}." * (len(repeated) > 1)
        elif is_repeat:  # Their runs have been pruned.
            message = f"The rows of {self._rows.name} were run before, and would act again."
        else:
            return
        raise bad_input(message, "Leave out the rows that are done, or add --new to act again. Nothing was started.")

    def _check_keys(self, snapshot: Snapshot) -> None:
        for first in range(0, len(self._starts), PAGE_MAX):
            page = self._starts[first : first + PAGE_MAX]
            known = by_keys(snapshot, self._workflow.id, (start.key for start in page))
            for start in (start for start in page if start.key in known):
                try:
                    start.check_key(known[start.key])
                except RemitError as error:
                    where = self._rows.place(self._key_lines[start.key or ""])
                    raise RemitError(error.code, f"{where}: {error.message}", error.hint) from None
