"""The task board without `await`."""

from ..owner import Board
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
    verify = blocking(Board.verify)
    accept = blocking(Board.accept)
    reject = blocking(Board.reject)
    cancel = blocking(Board.cancel)
    detail = blocking(Board.detail)
    page = blocking(Board.page)
    waiting = blocking(Board.waiting)
    stats = blocking(Board.stats)

    def _parts(self) -> tuple[Loop, Board]:
        return self._loop, self._board
