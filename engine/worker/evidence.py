"""Turn a `Failure` into what the ledger keeps of it."""

from typing import Any

from ..artifacts import Artifact, parse
from ..codec import codec_of
from ..errors import Failure
from ..limits import EVIDENCE_MAX
from ..outcomes import Problem
from ..readback import Unfit
from ..redaction import redacted, storable


def evidence_of(value: object) -> Artifact:
    codec = codec_of(Any)
    return codec.encode(redacted(parse(codec.encode(value).body)))


def failure_problem(failure: Failure, room: int = EVIDENCE_MAX) -> tuple[Problem, tuple[Artifact, ...]]:
    """A failure is never lost over its evidence: what cannot be kept is named in its message."""
    kept: list[Artifact] = []
    notes: list[str] = []
    if len(failure.evidence) > room:
        notes.append(f"{len(failure.evidence) - room:,} evidence items past the limit of {EVIDENCE_MAX} were left out")
    for number, item in enumerate(failure.evidence[:room], 1):
        try:
            kept.append(evidence_of(item))
        except Unfit as unfit:
            notes.append(f"evidence item {number} was left out: {unfit}")
    note = storable(f" ({'; '.join(notes)})") if notes else ""
    return Problem(storable(failure.code, 200), storable(failure.message) + note), tuple(kept)
