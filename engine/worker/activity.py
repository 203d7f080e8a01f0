"""A stretch of the user's code that runs on behalf of a run: an attempt at a node, or a look at its effect."""

import contextlib
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

from ..artifacts import Artifact
from ..codec import Codec
from ..ledger.records import RunRow
from ..observer import Facts
from ..processes import ProcessTree
from ..supervisor import ProcessResult
from .execution import Execution
from .site import Site

if TYPE_CHECKING:
    from ..runs.agents.mail import Post


class Activity:
    """What a `Context` stands on. As the keeper of supervised processes, it puts none on record."""

    def __init__(self, site: Site, run: RunRow) -> None:
        self.site = site
        self.run = run
        self.evidence: list[Artifact] = []
        self.progress: tuple[float, float | None] | None = None
        self.brief: tuple[Codec[Any], bytes] | None = None
        self.outbox: list[Post] | None = None
        """None where there is no commit that a letter could go with."""
        self.halted: str | None = None
        self.asked_to_stop = False
        self.saw_stopping = False
        self.over = False
        self.when_drained: list[Callable[[], None]] = []
        self.execution = Execution(site.loop, site.threads, site.variables, self._drained)

    @contextlib.contextmanager
    def doing(self, name: str, facts: Facts) -> Generator[Facts]:
        """Around a call to the outside, for telemetry."""
        observer = self.site.store.observer
        with observer.doing(self, name, facts) if observer else contextlib.nullcontext():
            yield facts

    def add_process(self, tree: ProcessTree) -> None:
        pass

    def remove_process(self, tree: ProcessTree, result: ProcessResult | None) -> None:
        pass

    def is_unwanted(self) -> bool:
        return self.over or (self.halted is not None and not self.execution.protected)

    def _drained(self) -> None:
        self.over = True
        for callback in self.when_drained:
            callback()
