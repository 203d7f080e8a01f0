"""The `document` workflow, which saves an investigation as a file."""

import hashlib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...delivery import FileReceipt, FileText, FileWrite
from ...engine import Failure, Workflow
from ...owner import OwnerContract, StageView, TaskView, Unmet
from ..config import Config
from ..declaration import Unavailable
from .binding import bind, result_before
from .investigation import Investigation
from .markdown import escaped, fenced
from .settings import Documents


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid")

    investigation: Investigation = Field(description="The result of an `investigation`.")
    path: str | None = Field(default=None, description="Under the documents' folder. By default, a name of its own.")

    @field_validator("path")
    @classmethod
    def _is_a_document(cls, path: str | None) -> str | None:
        if path is not None and (not path.endswith(".md") or any(part[:1] in "." for part in path.split("/"))):
            raise ValueError("give a relative path that ends in .md, with no part that begins with a dot")
        return path


class Saved(BaseModel):
    state: Literal["saved"] = "saved"
    path: str
    size: int
    sha256: str


class ReadBack(OwnerContract):
    def bind_input(self, task: TaskView) -> Any:
        found = result_before(task, "investigation")
        return bind(task, Report, None, **{"investigation": found} if found else {})

    def validate_completion(self, stage: StageView) -> bool | Unmet:
        wanted = _sha256(rendered(stage.requirement.investigation).encode())
        return stage.result.sha256 == wanted or Unmet("the file that was read back is not the investigation")


def make(config: Config) -> Workflow[Report, Saved]:
    folder = config.folder / config.table("documents", Documents).folder
    if folder.is_file():
        raise Unavailable(f"{folder} is a file.", "Name a folder in [documents], as `folder`.")
    workflow = Workflow("document", input=Report, output=Saved, contract=ReadBack())

    @workflow.effect(FileWrite(folder), title="Write the file")
    def write(requirement: Report) -> FileText:
        text = rendered(requirement.investigation)
        return FileText(path=requirement.path or f"investigation-{_sha256(text.encode()):.12}.md", text=text)

    @workflow.node(title="Read it back", local=True)
    def saved(write: FileReceipt) -> Saved:
        file = Path(folder, write.path)
        if not file.is_file() or _sha256(file.read_bytes()) != write.sha256:
            raise Failure("NOT_SAVED", f"{file} has been changed or removed since it was written.")
        return Saved(path=str(file), size=write.size, sha256=write.sha256)

    return workflow


def rendered(found: Investigation) -> str:
    parts = [f"# Investigation of {escaped(found.repository)} at {escaped(found.commit[:12])}", fenced(found.goal)]
    parts += [f"## Conclusion{'' if found.confirmed else ' (not confirmed)'}", escaped(found.conclusion)]
    parts += ["## Confirmed facts"] * bool(found.facts)
    for fact in found.facts:
        parts.append(escaped(fact.statement))
        parts += [f"From {escaped(quote.evidence)}:\n{fenced(quote.text)}" for quote in fact.because]
    sources = [f"{evidence}: {call}" for evidence, call in sorted(found.sources.items())]
    for title, items in {"Limits": found.limits, "Open points": found.open_points, "Sources": sources}.items():
        parts += [f"## {title}", "\n".join(f"- {escaped(item)}" for item in items)] * bool(items)
    return "\n\n".join(parts) + "\n"


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
