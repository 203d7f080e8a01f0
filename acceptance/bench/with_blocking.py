"""Do the work on remit's `BlockingHost`, at its default settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import work
from with_remit import chain

from remit.engine import Workflow
from remit.host import BlockingHost


class Engine:
    def __init__(self, host: BlockingHost, workflow: Workflow) -> None:
        self.host, self.workflow = host, workflow

    def one_by_one(self, laps: work.Laps) -> None:
        for value in laps:
            laps.finish(self.host.start(self.workflow, value).result())


@contextmanager
def opened(path: Path, threads: int | None) -> Iterator[Engine]:
    workflow = chain()
    with BlockingHost(path, workflows=[workflow], create=True) as host:
        yield Engine(host, workflow)
