"""Read and write one repository through GitHub's REST API."""

import os
import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlencode

from ...engine.artifacts import canonical
from ...engine.errors import Failure, Transient, bad_definition
from ...engine.http_address import checked_base
from ...engine.http_headers import Headers
from ...engine.limits import SECONDS_MAX
from ...engine.runs.reading.state import View
from .remote import ObjectId
from .unclear import Unclear

if TYPE_CHECKING:
    from ...engine.http_exchange import Answer

# With 100, a page of check runs with their reports can pass the limit on an answer's size.
_PAGE = 30
_REDIRECTS_MAX = 3
_TRUSTED = ("OWNER", "MEMBER", "COLLABORATOR")


class PullRequest(View):
    number: int
    state: Literal["draft", "open", "merged", "closed"]
    url: str
    head: str
    commit: ObjectId
    base: str
    merge_commit: ObjectId | None


class CommitCheck(View):
    name: str
    result: Literal["passed", "skipped", "pending", "failed"]
    at: str | None


class Review(View):
    by: str
    approves: bool
    commit: str | None


class GitHub:
    """`repository` is `owner/name`. Each request reads the token from the variable `token_env`. Calls block."""

    def __init__(self, repository: str, api: str = "https://api.github.com", token_env: str = "GITHUB_TOKEN") -> None:
        if not re.fullmatch(r"\w[\w-]*/(?!\.\.?$)[\w.-]+", repository, re.ASCII):
            raise bad_definition(f"{repository!r:.80} is not a GitHub repository.", "Write `owner/name`.")
        self._api, self._owner = checked_base(api).rstrip("/"), repository.partition("/")[0]
        self.address = f"{self._api}/repos/{repository}"
        self._token_env = token_env
        self._quiet_until = 0.0

    def pull(self, number: int) -> PullRequest:
        return as_pull(self.call("GET", f"pulls/{number}"))

    def pulls(self, head: str, base: str) -> Iterator[Any]:
        """As GitHub gives them, newest first and in any state. None is from another owner's fork."""
        found = self._pages("pulls", None, state="all", head=f"{self._owner}:{head}", base=base)
        # GitHub drops a filter that it cannot use, with no error.
        return (each for each in found if (each["head"]["ref"], each["base"]["ref"]) == (head, base))

    def checks(self, commit: str) -> list[CommitCheck]:
        """The latest of each check run, and of each commit status."""
        conclusions: dict[str | None, Any] = {"success": "passed", "neutral": "passed", "skipped": "skipped"}
        conclusions |= {None: "pending", "pending": "pending"}
        runs = list(self._pages(f"commits/{commit}/check-runs", "check_runs", filter="latest"))
        found = [(run["name"], run["conclusion"], run.get("completed_at")) for run in runs if not _gave_way(run, runs)]
        statuses = self._pages(f"commits/{commit}/status", "statuses")
        found += [(status["context"], status["state"], status.get("updated_at")) for status in statuses]
        return [CommitCheck(name=name, result=conclusions.get(said, "failed"), at=at) for name, said, at in found]

    def reviews(self, number: int) -> list[Review]:
        """The standing verdict of each owner, member or collaborator. Anyone may review a public repository."""
        verdicts = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
        given = (each for each in self._pages(f"pulls/{number}/reviews", None) if each["state"] in verdicts)
        latest = {
            each["user"]["login"]: each for each in given if each["user"] and each["author_association"] in _TRUSTED
        }
        return [
            Review(by=by, approves=each["state"] == "APPROVED", commit=each["commit_id"])
            for by, each in latest.items()
            if each["state"] != "DISMISSED"
        ]

    def call(self, method: str, path: str, body: object = None) -> Any:
        """Raises `Failure` if it is refused, `Transient` if it changed nothing, and `Unclear` if it may have."""
        return self._ask(method, f"{self.address}/{path}", body).body

    def _pages(self, path: str, field: str | None, **query: str) -> Iterator[Any]:
        url: str | None = f"{self.address}/{path}?{urlencode({**query, 'per_page': _PAGE})}"
        while url:
            answer = self._ask("GET", url, None)
            yield from answer.body[field] if field else answer.body
            following = re.search(r'<([^<>]*)>; *rel="next"', answer.headers.get("link", ""))
            url = following and following[1]

    def _ask(self, method: str, url: str, body: object) -> "Answer":
        answer = self._exchange(method, url, body)
        for _ in range(_REDIRECTS_MAX):  # A repository that was renamed.
            if answer.status in (301, 302, 307) and answer.location:
                answer = self._exchange(method, answer.location, body)
        if 200 <= answer.status < 300 and answer.is_json:
            return answer
        if (seconds := _limited_for(answer)) is not None:
            self._quiet_until = time.monotonic() + seconds
            raise Transient(f"GitHub's rate limit is used up: {answer}", seconds)
        if 400 <= answer.status < 500 and answer.status != 408:
            advice = f" Check that {self._token_env} gives access to {self.address}." * (answer.status < 405)
            raise Failure("E_PLATFORM_REFUSED", f"GitHub refused: {answer}.{advice}", {"status": answer.status})
        raise (Transient if method == "GET" else Unclear)(f"GitHub gave no usable answer: {answer}")

    def _exchange(self, method: str, url: str, body: object) -> "Answer":
        from ...engine.http_exchange import Unanswered, exchange  # Here, because httpx is slow to import.

        if not url.startswith(f"{self._api}/"):
            raise Failure("E_PLATFORM_REFUSED", f"GitHub pointed outside {self._api}, where the token is not sent.")
        # GitHub may ban a client that goes on asking while it is limited.
        if (seconds := self._quiet_until - time.monotonic()) > 0:
            raise Transient("GitHub's rate limit is used up.", seconds)
        if not (token := os.environ.get(self._token_env, "").strip()):
            raise Failure("E_REQUEST_REFUSED", f"{self._token_env} is not set. Give the worker a GitHub token in it.")
        given, credentials = Headers({"Authorization": f"Bearer {token}"}).current()
        given |= {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "remit"}
        try:
            return exchange(
                method,
                url,
                given | ({} if body is None else {"Content-Type": "application/json"}),
                None if body is None else canonical(body),
                credentials=credentials,
                tls=None,
                connect_seconds=10,
                answer_seconds=30,
            )
        except Unanswered as error:
            raise (Transient if method == "GET" else Unclear)(str(error)) from None


def as_pull(data: Any) -> PullRequest:
    merged = data["merged_at"] is not None
    unmerged = "closed" if data["state"] == "closed" else "draft" if data.get("draft") else "open"
    return PullRequest(
        number=data["number"],
        state="merged" if merged else unmerged,
        url=data["html_url"],
        head=data["head"]["ref"],
        commit=data["head"]["sha"],
        base=data["base"]["ref"],
        # Until the merge, this field names a trial merge.
        merge_commit=data["merge_commit_sha"] if merged else None,
    )


def _gave_way(run: Any, runs: list[Any]) -> bool:
    """`filter=latest` holds within one suite, and each push or pull request starts another, which may cancel the last.

    A failure stands, since a later run of that name may be another workflow's job.
    """
    return run["conclusion"] in ("cancelled", "stale") and any(
        each["id"] > run["id"] and each["conclusion"] != "skipped" and _job(each) == _job(run) for each in runs
    )


def _job(run: Any) -> tuple[str, int | None]:
    return run["name"], run["app"] and run["app"]["id"]


def _limited_for(answer: "Answer") -> float | None:
    if answer.status not in (403, 429):
        return None
    if answer.retry_after is not None:
        return answer.retry_after
    reset = answer.headers.get("x-ratelimit-reset", "")
    if answer.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return min(max(float(reset) - time.time(), 0) + 1, SECONDS_MAX)
    return 60 if answer.status == 429 or "rate limit" in str(answer) else None
