"""Open and merge pull requests on GitHub."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from pydantic import Field

from ...engine.errors import Failure, Transient
from ...engine.runs.reading.state import View
from ...engine.worker.context import Context
from ..adapter import Adapter, Mismatch, NotApplied, Pending
from .github import GitHub, PullRequest, as_pull
from .remote import ObjectId, RefName
from .settings import configure, one_of
from .unclear import reading_back

Request = TypeVar("Request")

_MARK = "<!-- remit "


class NewPull(View):
    repository: str
    """Its `GitHub.address`."""
    head: RefName
    base: RefName
    title: str = Field(max_length=256)
    body: str = Field(max_length=60_000)


class PullMerge(View):
    """GitHub merges only if the head is still `commit`."""

    repository: str
    number: int
    commit: ObjectId
    method: Literal["merge", "squash", "rebase"] = "merge"


class _OnGitHub(Adapter[Request, PullRequest]):
    timeout = 180.0
    # GitHub allows one open pull request between two branches, and merges it once.
    idempotent = True

    def __init__(self, repositories: Iterable[GitHub], **settings: object) -> None:
        self._repositories = {each.address: each for each in repositories}
        configure(self, **settings)

    def github(self, address: str) -> GitHub:
        return one_of(self, "repositories", self._repositories, address)


class OpenPull(_OnGitHub[NewPull]):
    """One that is open between the two branches is taken over. Its text is replaced only if remit wrote it."""

    name = "github.pull-request"
    repeatable = True

    def execute(self, request: NewPull, key: str) -> PullRequest:
        github = self.github(request.repository)
        text = {"title": request.title, "body": f"{request.body}\n\n{_MARK}{key} -->"}
        if (found := self._find(request, key)) is None:
            try:
                found = github.call("POST", "pulls", {"head": request.head, "base": request.base, **text})
            except Failure:  # An earlier send may have landed since the look.
                if (found := self._find(request, key)) is None:
                    raise
        elif _is_outdated(found, key):
            github.call("PATCH", f"pulls/{found['number']}", text)
        with reading_back():
            return github.pull(found["number"])

    def reconcile(self, request: NewPull, key: str) -> PullRequest | NotApplied:
        found = self._find(request, key)
        return NotApplied() if found is None or _is_outdated(found, key) else as_pull(found)

    def _find(self, request: NewPull, key: str) -> Any:
        pulls = self.github(request.repository).pulls(request.head, request.base)
        return next((each for each in pulls if each["state"] == "open" or key in (each["body"] or "")), None)


class MergePull(_OnGitHub[PullMerge]):
    name = "github.merge"

    async def execute(self, request: PullMerge, key: str, ctx: Context[Any]) -> PullRequest | Pending:
        github, refusal = self.github(request.repository), None
        body = {"sha": request.commit, "merge_method": request.method}
        try:
            await ctx.to_thread(github.call, "PUT", f"pulls/{request.number}/merge", body)
        except Failure as error:  # It may be merged already.
            refusal = error
        with reading_back():
            found = await ctx.to_thread(self.reconcile, request, key)
        if isinstance(found, NotApplied) and refusal:
            # GitHub also says this while it is still working out whether the branches can be merged.
            raise Transient(refusal.message) if "Base branch was modified" in refusal.message else refusal
        return Pending() if isinstance(found, NotApplied) else found

    def reconcile(self, request: PullMerge, key: str) -> PullRequest | NotApplied:
        pull = self.github(request.repository).pull(request.number)
        if pull.state == "merged" and pull.commit != request.commit:
            raise Mismatch(f"pull request {pull.number} was merged at {pull.commit:.12}, not {request.commit:.12}")
        return pull if pull.state == "merged" else NotApplied()


def _is_outdated(pull: Any, key: str) -> bool:
    return _MARK in (body := pull["body"] or "") and key not in body
