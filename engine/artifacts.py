"""An artifact is canonical JSON under its SHA-256."""

import hashlib
from typing import Any, NamedTuple

import msgspec

from .errors import RemitError

canonical = msgspec.json.Encoder(order="sorted").encode
parse = msgspec.json.Decoder().decode


class Artifact(NamedTuple):
    ref: str
    body: bytes

    @classmethod
    def of(cls, body: bytes) -> "Artifact":
        return cls(hashlib.sha256(body).hexdigest(), body)

    @classmethod
    def read(cls, ref: str, body: bytes | None) -> "Artifact":
        """What the ledger holds under `ref`, if it still is what was written."""
        if body is None or cls.of(body).ref != ref:
            raise CorruptArtifact(ref)
        return cls(ref, body)


class CorruptArtifact(RemitError):
    CODE = "E_ARTIFACT_CORRUPT"

    def __init__(self, ref: str) -> None:
        super().__init__(
            self.CODE,
            f"Artifact {ref[:12]} is missing or does not match its SHA-256: the ledger's storage has damaged it.",
            "Restore the ledger from a backup, or compute the value again in a new run or generation.",
        )
        self.ref = ref


def as_text(value: Any) -> str:
    """Plain data as JSON for a text column."""
    return canonical(value).decode()
