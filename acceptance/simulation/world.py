"""The record of what happens outside remit. The checks believe it, and not the ledger."""

import asyncio
import os
import random
import time
from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any


class Note(SimpleNamespace):
    """`at` is its place in the record."""

    at: int
    kind: str
    pid: int


class Weather:
    """Where faults come from. This one is for real processes, whose faults are kills from outside."""

    def __init__(self, draw: random.Random) -> None:
        self.draw = draw

    def clock(self) -> float:
        """The bank's."""
        return time.monotonic()

    def moment(self, place: str, weight: float = 1) -> None:
        """Time may pass here, and a fault may strike, the more likely the greater the weight."""
        time.sleep(self.draw.random() / 100)

    def is_steady(self) -> bool:
        """Whether no living process is behind the others, and so about to send what it has dispatched."""
        return True

    async def rest(self, due: float) -> None:
        """Wait between two looks. Nothing will happen before the time `due`."""
        await asyncio.sleep(0.2)


class World:
    def begin(self, weather: Weather, shared: Any = None) -> None:
        """`shared` is a record that other processes write too."""
        self.weather, self.draw, self._shared = weather, weather.draw, shared
        self.notes: list[Note] = []
        self._kinds: dict[str, list[Note]] = {}

    def note(self, kind: str, **facts: Any) -> Note:
        note = Note(kind=kind, pid=os.getpid(), **facts)
        if not self._shared:
            self._learn(note)
            return note
        note.mark = mark = os.urandom(8).hex()
        self._shared.append(note)
        return self.all(kind, mark=mark)[0]

    def all(self, kind: str, **wanted: Any) -> list[Note]:
        if self._shared:
            self._shared.catch_up(self._learn)
        return [note for note in self._kinds.get(kind, ()) if wanted.items() <= vars(note).items()]

    @property
    def is_stormy(self) -> bool:
        return not self.all("calm")

    def trouble(self, **chances: float) -> str | None:
        """One of these, each with its chance, while the storm lasts."""
        roll = self.draw.random()
        for name, chance in chances.items():
            if (roll := roll - chance) < 0:
                return name if self.is_stormy else None
        return None

    def totals(self) -> Counter[str]:
        last = self.all("saw")[-1:]
        counts = Counter(f"sends {send.fate or 'answered'}" for send in self.all("send"))
        counts.update(f"runs {run.status}" for saw in last for run in saw.runs)
        counts.update(f"tasks {task.status}" for saw in last for task in saw.tasks)
        for command in (self.notes[at] for at in {answer.command for answer in self.all("answered")}):
            counts[f"{'followed' if hasattr(command, 'line') else 'commands'}: {command.verb}"] += 1
        return counts

    def lines(self) -> Iterator[str]:
        for note in self.notes:
            facts = (f"{name}={_brief(fact)}" for name, fact in vars(note).items() if name not in ("at", "pid", "kind"))
            yield f"{note.at:>4} process {note.pid} {note.kind}: {' '.join(facts)}"

    def _learn(self, note: Note) -> None:
        note.at = len(self.notes)
        self.notes.append(note)
        self._kinds.setdefault(note.kind, []).append(note)


def _brief(fact: Any) -> str:
    if isinstance(fact, list):
        return f"[{', '.join(map(_brief, fact))}]"
    shown = [getattr(fact, name, None) for name in ("id", "status", "state", "reason", "revision", "next")]
    return f"<{' '.join(str(each) for each in shown if each)}>" if shown[0] else repr(fact)


world = World()
