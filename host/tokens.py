"""The secrets that let their holders into the HTTP API and the console. The ledger keeps only their hashes."""

import builtins
import hashlib
import os
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa
from sqlalchemy import BigInteger, Column, Table, Text

from ..engine.errors import RemitError, bad_input
from ..engine.ledger.ledger import Ledger
from ..engine.ledger.schema import index, metadata, required
from ..engine.ledger.snapshot import Snapshot
from ..engine.ledger.sql import Param, Statement, among, insert
from ..engine.ledger.transaction import Transaction
from ..engine.runs.reading.state import View
from ..engine.runs.reading.viewer import moment

Role = Literal["viewer", "approver", "operator", "worker", "lead"]
Kind = Literal["token", "link", "session"]

PEOPLE: tuple[Role, ...] = ("viewer", "approver", "operator")
"""Each may do all that the one before may. The other roles reach one scope of the board, and nothing else."""
PREFIX = "remit_"
LIFETIMES: dict[Kind, timedelta] = {"link": timedelta(minutes=15), "session": timedelta(days=14)}

tokens = Table(
    "remit_tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    required("kind"),
    required("name"),
    required("role"),
    Column("scope", Text),
    required("created_ms", BigInteger),
    Column("expires_ms", BigInteger),
    index("remit_tokens_name", "name", unique=True, where="kind = 'token'"),
)


@dataclass(frozen=True)
class User:
    """Who makes a request. `name` goes into the audit trail, and `scope` is the board of a `worker` or a `lead`."""

    name: str
    role: Role
    scope: str | None = None

    def __post_init__(self) -> None:
        from ..owner.board.arguments import checked_choice, checked_name

        checked_name("a name", self.name)
        if (checked_choice("A role", self.role, get_args(Role)) in PEOPLE) != (self.scope is None):
            raise bad_input("A `worker` or a `lead` needs a scope, and no other role takes one.", "Add or drop it.")
        if self.scope is not None:
            checked_name("a scope", self.scope)

    def may(self, role: Role) -> bool:
        return self.role in PEOPLE[PEOPLE.index(role) :]


class Token(View):
    name: str
    role: Role
    scope: str | None
    kind: Kind
    """A `session` is a browser that has signed in, and a `link` lets one do so."""
    created_at: datetime
    expires_at: datetime | None


class _Row(NamedTuple):
    hash: str
    kind: Kind
    name: str
    role: Role
    scope: str | None
    created_ms: int
    expires_ms: int | None

    def view(self) -> Token:
        times = {"created_at": moment(self.created_ms), "expires_at": self.expires_ms and moment(self.expires_ms)}
        return Token.model_validate(self._asdict() | times)


_ADD = insert(tokens, _Row._fields)


class Tokens:
    def __init__(self, ledger: Callable[[], Awaitable[Ledger]]) -> None:
        self._ledger = ledger

    async def create(self, name: str, role: Role, scope: str | None = None) -> str:
        """Gives the secret, which cannot be read again."""
        user = User(name, role, scope)

        def apply(tx: Transaction) -> str:
            tx.exclude_others()
            if any(row.kind == "token" and row.name == name for row in _live_rows(tx)):
                raise RemitError("E_KEY_CONFLICT", f"{name!r} has a token.", "Revoke it first, or use another name.")
            return _issue(tx, "token", user)

        return await (await self._ledger()).write(apply)

    async def list(self) -> builtins.list[Token]:
        """All that are in force."""
        return [row.view() for row in await (await self._ledger()).read(_live_rows)]

    async def revoke(self, name: str) -> builtins.list[Token]:
        """End that name's token, and sign its browsers out. It holds from the next request."""

        def apply(tx: Transaction) -> builtins.list[Token]:
            tx.exclude_others()
            if not (rows := [row for row in _live_rows(tx) if row.name == name]):
                raise RemitError("E_NOT_FOUND", f"{name!r:.80} has no token.", "`remit token list` lists them.")
            _end(tx, [row.hash for row in rows])
            return [row.view() for row in rows]

        return await (await self._ledger()).write(apply)


def first_link(tx: Transaction, user: User) -> str | None:
    """A code to sign in with, if the ledger has never given one or nobody could get in."""
    tx.exclude_others()
    if (links := tx.column(_links)) and any(row.kind != "link" and row.role in PEOPLE for row in _live_rows(tx)):
        return None
    tx.execute(_remove, links)
    return _issue(tx, "link", user)


def sign_in(tx: Transaction, kind: Kind, secret: str) -> str | None:
    """The secret of a new session, for a person's token or for a link, which it uses up."""
    tx.exclude_others()
    for (_, found), user in holders(tx, [(kind, secret)]).items():
        if kind == "link":
            _end(tx, [_hashed(found)])
        return _issue(tx, "session", user)
    return None


def sign_out(tx: Transaction, session: str) -> None:
    _end(tx, [_hashed(secret) for _, secret in holders(tx, [("session", session)])])


def holders(snapshot: Snapshot, given: Collection[tuple[Kind, str]]) -> dict[tuple[Kind, str], User]:
    """Of those secrets, the ones that are in force, each as that kind."""
    secrets = {_hashed(secret): secret for _, secret in given}
    rows = map(_Row._make, snapshot.rows(_by_hash, list(secrets), snapshot.now_ms))
    return {key: User(row.name, row.role, row.scope) for row in rows if (key := (row.kind, secrets[row.hash])) in given}


def _issue(tx: Transaction, kind: Kind, user: User) -> str:
    secret, lifetime = PREFIX + os.urandom(24).hex(), LIFETIMES.get(kind)
    expires_ms = tx.now_ms + int(lifetime.total_seconds() * 1000) if lifetime else None
    tx.execute(_sweep, tx.now_ms)
    tx.queue(_ADD, _Row(_hashed(secret), kind, user.name, user.role, user.scope, tx.now_ms, expires_ms))
    return secret


def _end(tx: Transaction, hashes: list[str]) -> None:
    tx.execute(_expire, hashes)


def _hashed(secret: str) -> str:
    # A secret is 192 random bits, so it needs no salt and no slow hash.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _live_rows(snapshot: Snapshot) -> list[_Row]:
    return [*map(_Row._make, snapshot.rows(_live, snapshot.now_ms))]


def _in_force(now: Param) -> sa.ColumnElement[bool]:
    return tokens.c.expires_ms.is_(None) | (tokens.c.expires_ms > now)


@Statement
def _live(now: Param) -> sa.ClauseElement:
    return sa.select(tokens).where(_in_force(now)).order_by(tokens.c.name, tokens.c.created_ms)


@Statement
def _by_hash(hashes: Param, now: Param) -> sa.ClauseElement:
    return sa.select(tokens).where(among(tokens.c.hash, hashes), _in_force(now))


@Statement
def _links() -> sa.ClauseElement:
    return sa.select(tokens.c.hash).where(tokens.c.kind == "link")


@Statement
def _expire(hashes: Param) -> sa.ClauseElement:
    return tokens.update().where(among(tokens.c.hash, hashes)).values(expires_ms=0)


@Statement
def _remove(hashes: Param) -> sa.ClauseElement:
    return tokens.delete().where(among(tokens.c.hash, hashes))


@Statement
def _sweep(now: Param) -> sa.ClauseElement:
    """The last link stays, to show that there has been one."""
    return tokens.delete().where(tokens.c.expires_ms <= now, tokens.c.kind != "link")
