"""An owned task: summarise a text, cut the summary to a note that fits, and publish that once a person confirms."""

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
    summary: str  # A field of the result of the stage before.
    cut_at: int | None = None


class FitsAPost(OwnerContract):
    def validate_completion(self, stage: StageView) -> bool | Unmet:
        length = len(stage.output(note))
        return length <= LIMIT or Unmet(f"the note has {length} characters, and a post holds {LIMIT}")

    def inspect_repair(self, stage: StageView) -> Repair | None:
        return Repair("cut it shorter") if stage.failure.code == "E_UNMET" else None

    def prepare_repair(self, stage: StageView, repair: Repair) -> Draft:
        return stage.requirement.model_copy(update={"cut_at": LIMIT})


draft = Workflow("draft", input=Draft, output=str, contract=FitsAPost())


@draft.node
def note(requirement: Draft) -> str:
    text = " ".join(requirement.summary.split())
    return text if requirement.cut_at is None else text[: requirement.cut_at - 1].rpartition(" ")[0] + "…"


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
        return any(effect.state == "applied" and effect.request == stage.requirement for effect in stage.effects)


publish = Workflow("publish", input=str, output=int, contract=Posted())


@publish.effect(Post())
def post(requirement: str) -> str:
    return requirement


host = Host(workflows=[evidence_summary, draft, publish], authorize=allow("feed.post"))
