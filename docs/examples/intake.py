"""A nightly document intake: read every file in the inbox, within a rate limit, and write the day's report."""

from datetime import date
from pathlib import Path

from pydantic import BaseModel

from remit.delivery import allow
from remit.delivery.adapters import FileText, FileWrite
from remit.engine import Failed, Failure, Limit, Schedule, Workflow
from remit.host import Host


class Document(BaseModel):
    name: str
    title: str
    words: int


document = Workflow("document", input=str, output=Document)


@document.node(limit=Limit("reader", concurrency=4, per_minute=600))
def read(requirement: str) -> Document:
    """Stands in for a call to an OCR service or a model, whose quota the limit keeps to."""
    text = Path("inbox", requirement).read_text(encoding="utf-8", errors="replace").strip()
    if not text:
        raise Failure("EMPTY", "it has no text")
    return Document(name=requirement, title=text.splitlines()[0], words=len(text.split()))


intake = Workflow("intake", input=date, output=str)


@intake.map(document, concurrency=20, collect=True)
def documents() -> list[str]:
    return sorted(path.name for path in Path("inbox").glob("*.txt"))


@intake.effect(FileWrite("reports"))
def report(requirement: date, documents: list[Document | Failed]) -> FileText:
    lines = [
        f"- {each.input}: not read, {each.message}"
        if isinstance(each, Failed)
        else f"- {each.name}: {each.title} ({each.words} words)"
        for each in documents
    ]
    return FileText(path=f"{requirement}.md", text="\n".join([f"# Intake of {requirement}", *lines, ""]))


@intake.node
def summary(documents: list[Document | Failed]) -> str:
    return f"{sum(isinstance(each, Document) for each in documents)} of {len(documents)} read"


nightly = Schedule(intake, "30 2 * * *", tz="America/New_York", input=lambda time: time.date(), catch_up=True)
host = Host(schedules=[nightly], authorize=allow("file.write"))
