"""The commands that say who may use the HTTP API and the console."""

from typing import Annotated

from cyclopts import App, Parameter

from ...text.inert import one_line
from ...text.runs import columns, local
from ...tokens import Role, Token
from ..options import COMMON, Common
from ..terminal import Terminal

token = App(name="token", help="Say who may use the HTTP API and the console.")

Name = Annotated[str, Parameter(help="Who holds it. The audit trail has this name.")]


@token.command
def create(name: Name, /, *, role: Role, scope: str | None = None, common: Common = COMMON) -> None:
    """Make a token, and print it. It is stored hashed, so it cannot be shown again.

    Parameters
    ----------
    role
        A `viewer` reads, an `approver` also approves, confirms and answers, and an `operator` does everything. A
        `worker` or a `lead` only uses one scope of the task board, over MCP.
    scope
        For a `worker` or a `lead`.
    """
    secret = common.with_host(lambda host: host.tokens.create(name, role, scope))
    Terminal.current.answer({"ok": True, "name": name, "role": role, "scope": scope, "token": secret}, secret)


@token.command(name="list")
def list_tokens(*, common: Common = COMMON) -> None:
    """List the tokens, and the browsers that are signed in."""
    _tell(common.with_host(lambda host: host.tokens.list()))


@token.command
def revoke(name: Name, /, *, common: Common = COMMON) -> None:
    """End a name's token, and sign its browsers out."""
    _tell(common.with_host(lambda host: host.tokens.revoke(name)), "Revoked.")


def _tell(found: list[Token], *more: str) -> None:
    rows = [
        (
            one_line(t.name),
            t.role,
            one_line(t.scope or ""),
            t.kind,
            local(t.created_at),
            local(t.expires_at) if t.expires_at else "",
        )
        for t in found
    ]
    table = columns([("NAME", "ROLE", "SCOPE", "KIND", "MADE", "EXPIRES"), *rows]) if rows else ["No tokens."]
    Terminal.current.answer(found, *table, *more)
