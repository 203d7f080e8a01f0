"""An owned task: summarise a text, write a note from the summary, and publish that once a person confirms."""

import sqlite3
from contextlib import closing

from pydantic import BaseModel

from remit.delivery import Adapter, NotApplied, allow
from remit.engine import Workflow
from remit.host import Host
from remit.owner import OwnerContract, Repair, StageView, Unmet
from remit.workflows import evidence_summary

LIMIT = 280


class Draft(BaseModel):
    # The first two are fields of the result of the stage before.
    source_id: str
    summary: str
    feedback: str = ""

    @property
    def credit(self) -> str:
        return f" (from {self.source_id[-80:]})"


class FitToPost(OwnerContract):
    def validate_completion(self, stage: StageView) -> bool | Unmet:
        text = stage.output(note)
        if not text.endswith(stage.requirement.credit):
            return Unmet("the note does not name its source")
        return len(text) <= LIMIT or Unmet(f"the note has {len(text)} characters, and a post holds {LIMIT}")

    def inspect_repair(self, stage: StageView) -> Repair | None:
        return Repair("write it again, with that feedback") if stage.failure.code == "E_UNMET" else None

    def prepare_repair(self, stage: StageView, repair: Repair) -> Draft:
        return stage.requirement.model_copy(update={"feedback": stage.failure.message})


draft = Workflow("draft", input=Draft, output=str, contract=FitToPost())


@draft.node
def note(requirement: Draft) -> str:
    """Stands in for a writer, who leaves the source out until told."""
    credit = requirement.credit if "source" in requirement.feedback else ""
    text, room = " ".join(requirement.summary.split()), LIMIT - len(credit)
    return (text if len(text) <= room else text[: room - 1] + "…") + credit


def feed(statement: str, *values: object) -> list:
    """Stands in for a news feed. It keeps its own records, and posts as often as it is asked to."""
    with closing(sqlite3.connect("feed.db")) as posts, posts:
        posts.execute("CREATE TABLE IF NOT EXISTS posts (number INTEGER PRIMARY KEY, text, reference)")
        return posts.execute(statement, values).fetchall()


class Post(Adapter[str, int]):
    name = "feed.post"
    target = "feed.db"
    settle = 1

    def execute(self, request: str, key: str) -> int:
        return feed("INSERT INTO posts VALUES (NULL, ?, ?) RETURNING number", request, key)[0][0]

    def reconcile(self, request: str, key: str) -> int | NotApplied:
        found = feed("SELECT number FROM posts WHERE reference = ?", key)
        return found[0][0] if found else NotApplied()


class Posted(OwnerContract):
    def validate_completion(self, stage: StageView) -> bool:
        return feed("SELECT text FROM posts WHERE number = ?", stage.result) == [(stage.requirement,)]


publish = Workflow("publish", input=str, output=int, contract=Posted())


@publish.effect(Post())
def post(requirement: str) -> str:
    return requirement


host = Host(workflows=[evidence_summary, draft, publish], authorize=allow("feed.post"))
