"""What several routes take and give."""

from typing import Annotated, Any, Generic, TypeVar

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field

from ....engine import Page
from ....engine.limits import PAGE_MAX
from ....owner.board.arguments import ID_MAX

T = TypeVar("T")

Id = Annotated[str, Path(description="An id, or any unique prefix of it.")]
TaskId = Annotated[int, Path(ge=1, le=ID_MAX)]
Limit = Annotated[int, Query(ge=1, le=PAGE_MAX)]
Cursor = Annotated[str | None, Query(description="The `cursor` of the page before.")]
Revision = Annotated[
    int | None, Field(ge=0, le=ID_MAX, description="The `revision` that was read. If it is out of date: `E_STALE`.")
]


class Body(BaseModel):
    """No field is guessed at: a misspelt one, or `"false"` for `false`, is refused."""

    model_config = ConfigDict(strict=True, extra="forbid")


class Nothing(Body):
    pass


class Seen(Body):
    revision: Revision = None


class Why(Body):
    reason: str = ""


class Cancel(Body):
    cleanup: bool = Field(True, description="Whether clean-up nodes run.")


class Answer(Seen):
    value: Any


NOTHING, SEEN, WHY, CANCEL = Nothing(), Seen(), Why(), Cancel(cleanup=True)


class Listing(BaseModel, Generic[T]):
    items: list[T]
    cursor: str | None = Field(description="Gives the next page; null on the last.")


def listed(page: Page[T]) -> Any:
    return {"items": page, "cursor": page.cursor}
