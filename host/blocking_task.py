"""An owned task without `await`."""

from collections.abc import Iterator

from ..owner import Task, TaskEvent
from .loop import Loop, blocking


class BlockingTask:
    def __init__(self, loop: Loop, task: Task) -> None:
        self.id = task.id
        self.scope = task.scope
        self._loop = loop
        self._task = task

    def __repr__(self) -> str:
        return repr(self._task)

    def events(self, *, after: int = 0, follow: bool = True) -> Iterator[TaskEvent]:
        return self._loop.iterate(self._task.events(after=after, follow=follow))

    state = blocking(Task.state)
    view = blocking(Task.view)
    settled = blocking(Task.settled)
    result = blocking(Task.result)
    confirm = blocking(Task.confirm)
    answer = blocking(Task.answer)
    amend = blocking(Task.amend)
    decide = blocking(Task.decide)
    pause = blocking(Task.pause)
    resume = blocking(Task.resume)
    cancel = blocking(Task.cancel)
    reopen = blocking(Task.reopen)
    upgrade = blocking(Task.upgrade)

    def _parts(self) -> tuple[Loop, Task]:
        return self._loop, self._task
