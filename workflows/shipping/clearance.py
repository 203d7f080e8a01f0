"""Decide whether a pull request may be merged, from its state, its checks and its reviews."""

from pydantic import BaseModel

from ...delivery.adapters import CommitCheck, GitHub, PullRequest
from ...engine import Failure, Transient
from .settings import Repository


class Clearance(BaseModel):
    commit: str
    checks: list[CommitCheck]
    approved_by: list[str]
    pull: PullRequest


def cleared(github: GitHub, rules: Repository, number: int, commit: str, into: str) -> Clearance:
    """Raises `Transient` while something may yet come, and `Failure` if a person must act. It blocks."""
    pull = github.pull(number)
    if pull.state == "closed" or (pull.commit, pull.base) != (commit, into):
        message = f"{pull.url} is {pull.state}, at {pull.commit:.12} into `{pull.base}`."
        raise Failure("PULL_CHANGED", f"{message} What was checked is {commit:.12} into `{into}`.", pull)
    checks, reviews = github.checks(commit), github.reviews(number)
    required, passed = rules.required_checks, {each.name for each in checks if each.result == "passed"}
    # GitHub counts a skipped job as a success, which would let a required one go unrun.
    unrun = set(required or ()) - {each.name for each in checks if each.result != "skipped"}
    if bad := [each for each in checks if each.result == "failed" or each.name in unrun]:
        names = ", ".join(f"{each.name} {each.result}" for each in bad)
        raise Failure(
            "CHECK_FAILED", f"On {pull.url}: {names}. Run it again there and retry, or mend the change.", bad[:100]
        )
    if objectors := [each.by for each in reviews if not each.approves]:
        raise Failure("CHANGES_REQUESTED", f"{', '.join(objectors)} asked for changes to {pull.url}.")
    approved_by = [each.by for each in reviews if each.commit == commit]
    awaited = [f"the check {each.name}" for each in checks if each.result == "pending"]
    awaited += [f"the check {name}" for name in required or () if name not in passed]
    awaited += ["any check to pass (if there are none, set `required_checks = []`)"] * (required is None and not passed)
    awaited += [f"{rules.approvals - len(approved_by)} more to approve"] * (len(approved_by) < rules.approvals)
    awaited += ["someone to mark it ready"] * (pull.state == "draft")
    if awaited:
        raise Transient(f"{pull.url} waits for {', '.join(dict.fromkeys(awaited))}.", rules.poll_seconds)
    return Clearance(commit=commit, checks=checks, approved_by=approved_by, pull=pull)
