"""Give the task board a host's ledger and authorizer."""

import contextlib
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

from ..delivery import Authorizer, Deny
from ..engine import RemitError
from ..engine.ledger.ledger import Ledger
from ..engine.log import logger
from ..owner import Board, Caller, ScopeTotals
from ..owner.board.reading.totals import every_scope
from . import sigterm

if TYPE_CHECKING:
    from .host import Host


_NOT_SERVED = Deny("a server runs no command without `--allow board.verify` or `create_app(host, verify=True)`")


def open_board(host: "Host", caller: Caller, *, may_verify: bool = True) -> Board:
    return Board(_Hosting(host, may_verify), caller)


async def board_totals(host: "Host") -> list[ScopeTotals]:
    """Every scope's totals, in one snapshot. It reads every row of the board, and no caller can ask for it."""
    return await (await host.ledger()).read(every_scope)


class _Hosting:
    def __init__(self, host: "Host", may_verify: bool) -> None:
        self._host = host
        self._may_verify = may_verify

    @property
    def authorize(self) -> Authorizer:
        return self._host.settings.authorize if self._may_verify else lambda _: _NOT_SERVED

    async def ledger(self, *, starting_work: bool = False) -> Ledger:
        try:
            return await self._host.ledger(starting_work=starting_work)
        except RemitError as error:
            # The caller may be a model, which can do nothing about it.
            logger().warning(f"the task board is unavailable: {error.message}", code=error.code)
            raise

    @contextlib.contextmanager
    def before_exit(self, stop: Callable[[], None]) -> Generator[None]:
        sigterm.add(stop)
        try:
            yield
        finally:
            sigterm.remove(stop)
