"""What agents have spent, and what they may spend. An account lasts through every generation of its run."""

from collections.abc import Collection
from operator import add
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from ...artifacts import as_text
from ...budget import Budget
from ...ledger.schema import accounts
from ...ledger.snapshot import Snapshot
from ...ledger.sql import Param, Statement, among, insert
from ...ledger.transaction import Transaction

WHOLE = ""
"""In place of a node, for the account of a run together with its descendants."""


class Spent(NamedTuple):
    steps: int = 0
    calls: int = 0
    corrections: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    working_ms: int = 0

    def plus(self, more: "Spent") -> "Spent":
        return Spent(*map(add, self, more))

    def amounts(self) -> dict[str, float]:
        tokens = self.input_tokens + self.output_tokens
        return {"steps": self.steps, "tokens": tokens, "seconds": self.working_ms / 1000}

    def used_up(self, budget: Budget) -> list[str]:
        spent = self.amounts()
        return [name for name, amount in budget.amounts().items() if spent[name] >= amount]


class Account(NamedTuple):
    spent: Spent = Spent()
    budget: Budget | None = None
    """That of a whole run. A node's is in its code."""
    ceiling: Budget = Budget()
    """How far a person has raised its budget."""
    grounded: bool | None = None
    """Whether the latest submission passed the grounding gate, where there is one."""


_CHARGE = insert(accounts, ("run", "node", *Spent._fields), on_conflict="add")
_SET = insert(accounts, ("run", "node", "budget"), on_conflict="replace")
_RAISE = insert(accounts, ("run", "node", "ceiling"), on_conflict="replace")
_MARK = insert(accounts, ("run", "node", "grounded"), on_conflict="replace")


def charge(tx: Transaction, run: int, node: str, spent: Spent) -> None:
    tx.queue(_CHARGE, (run, node, *spent))


def set_budget(tx: Transaction, run: int, budget: Budget) -> None:
    tx.queue(_SET, (run, WHOLE, as_text(budget)))


def set_ceiling(tx: Transaction, run: int, node: str, ceiling: Budget) -> None:
    tx.queue(_RAISE, (run, node, as_text(ceiling)))


def mark_grounded(tx: Transaction, run: int, node: str, grounded: bool | None) -> None:
    tx.queue(_MARK, (run, node, grounded))


def accounts_of(snapshot: Snapshot, runs: Collection[int]) -> dict[tuple[int, str], Account]:
    """By run and node."""
    return {
        (run, node): Account(
            Spent(*spent), budget and _budget(budget), _budget(ceiling or "{}"), None if mark is None else bool(mark)
        )
        for run, node, *spent, budget, ceiling, mark in (snapshot.rows(_accounts, list(runs)) if runs else ())
    }


def _budget(text: str) -> Budget:
    return msgspec.json.decode(text, type=Budget)


@Statement
def _accounts(numbers: Param) -> sa.ClauseElement:
    return sa.select(accounts).where(among(accounts.c.run, numbers))
