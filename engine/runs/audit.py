"""Who gave a command, and what answer a command that is given again gets."""

import getpass
from collections.abc import Callable
from typing import TypedDict, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from ..artifacts import Artifact, canonical
from ..errors import RemitError
from ..ledger.schema import commands
from ..ledger.sql import Param, Statement, insert
from ..ledger.transaction import Transaction
from ..limits import checked_label

Answer = TypeVar("Answer", bound=BaseModel)

_ADD = insert(commands, ("id", "content", "answer"))


class Audit(TypedDict, total=False):
    by: str | None
    """Who gives the command. By default, the user of this process."""
    command_id: str | None
    """Makes the command safe to repeat: the same id gets the first answer."""


def actor(audit: Audit) -> str:
    if unknown := audit.keys() - Audit.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if (by := audit.get("by")) is not None:
        return checked_label("a name", by)
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return "unknown"


def once(
    audit: Audit, content: object, kind: type[Answer], apply: Callable[[Transaction], Answer]
) -> Callable[[Transaction], Answer]:
    """An operation that is made once for each command id."""
    if (command_id := audit.get("command_id")) is None:
        return apply
    id, ref = checked_label("a command id", command_id), Artifact.of(canonical(content)).ref

    def apply_once(tx: Transaction) -> Answer:
        for first_ref, first_answer in tx.rows(_command, id):
            if first_ref != ref:
                message = f"The command id {id!r} has been used for another command."
                raise RemitError("E_COMMAND_CONFLICT", message, "Give each command its own id.")
            return kind.model_validate_json(first_answer)
        answer = apply(tx)
        tx.queue(_ADD, (id, ref, answer.model_dump_json()))
        return answer

    return apply_once


@Statement
def _command(id: Param) -> sa.ClauseElement:
    return sa.select(commands.c.content, commands.c.answer).where(commands.c.id == id)
