"""The task board without `await`."""

import threading

from ..owner import Board
from ..owner.board.board import VERIFY_SECONDS
from ..owner.board.verification.verifier import ABORT_SECONDS
from ..owner.board.views import Verified
from . import sigterm
from .loop import Loop, blocking


class BlockingBoard:
    def __init__(self, loop: Loop, board: Board) -> None:
        self.caller = board.caller
        self._loop = loop
        self._board = board

    open = blocking(Board.open)
    claim = blocking(Board.claim)
    fact = blocking(Board.fact)
    handoff = blocking(Board.handoff)
    submit = blocking(Board.submit)
    accept = blocking(Board.accept)
    reject = blocking(Board.reject)
    cancel = blocking(Board.cancel)
    detail = blocking(Board.detail)
    page = blocking(Board.page)
    waiting = blocking(Board.waiting)
    stats = blocking(Board.stats)

    def verify(self, task: int, command: str, timeout: float = VERIFY_SECONDS) -> Verified:
        """Have the host run the task's command, which the caller repeats exactly. A failure is a receipt too."""
        over = threading.Event()

        async def see_through() -> Verified:
            try:
                return await self._board.verify(task, command, timeout)
            finally:
                over.set()

        sigterm.install()  # The loop's thread may not.
        try:
            return self._loop.call(see_through())
        except KeyboardInterrupt:
            over.wait(ABORT_SECONDS)  # The host may close next, and the receipt would stay pending.
            raise

    def _parts(self) -> tuple[Loop, Board]:
        return self._loop, self._board
