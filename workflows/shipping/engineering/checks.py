"""Run a repository's checks and scenarios on a copy of one frozen candidate."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ....delivery import Adapter, Mismatch, NotApplied
from ....delivery.adapters import Copy, Program, Ran
from ....engine import Context, Failure
from ..repositories import Repositories, database_of, unconfigured
from ..settings import Check, Scenario

# As unittest, pytest, Jest, Maven and cargo report them.
_SKIPPED = re.compile(r"\b[1-9]\d* (?:skipped|ignored)\b|\bskipped(?:=|: )[1-9]\d*", re.IGNORECASE)


class Trial(BaseModel):
    repository: str
    environment: str
    candidate: str
    """The id of its tree."""
    copy_name: str
    names: list[str]


class Outcome(BaseModel):
    name: str
    passed: bool
    expected: str | None = None
    actual: str | None = None
    skipped: str = ""
    ran: Ran


class Verdict(BaseModel):
    passed: bool
    candidate: str
    results: list[Outcome]
    cleanup: Literal["confirmed", "failed", "processes only"] = "processes only"
    cleaned_by: Ran | None = None


class _Trials(Adapter[Trial, Verdict]):
    settle = 0.0
    repeatable = True
    local = True

    def __init__(self, repos: Repositories) -> None:
        self.repos = repos
        steps = [each for it in repos.settings.values() for each in (*it.checks.values(), *it.scenarios.values())]
        self.timeout = 1800 + sum(each.timeout for each in steps)

    def copy(self, request: Trial) -> Copy:
        return Copy(self.repos.remotes[request.repository], request.copy_name)

    async def check(self, ctx: Context, request: Trial) -> tuple[Path, Verdict]:
        """On a new copy. It stops at the first that fails, since a later one may need what that one builds."""
        repository = self.repos.repository(request.repository)
        folder, results = await self.copy(request).make(ctx, request.candidate), list[Outcome]()
        for name, check in repository.checks.items():
            ran = await Program(check.run, repository.env, timeout=check.timeout).run(ctx, folder)
            results.append(Outcome(name=name, passed=ran.exit == 0, skipped=_skipped(check, ran), ran=ran))
            if ran.exit != 0:
                break
        verdict = Verdict(passed=_all_passed(results), candidate=request.candidate, results=results)
        await self.judge(ctx, request, folder, verdict, "CHECK_FAILED")
        _built_mark(folder, request).touch()
        return folder, verdict

    async def judge(self, ctx: Context, request: Trial, folder: Path, verdict: Verdict, code: str) -> None:
        if failed := next((each for each in verdict.results if not each.passed), None):
            differs = f"expected {failed.expected!r:.200}, and got {failed.actual!r:.200}"
            raise Failure(code, f"{failed.name}: {failed.ran if failed.ran.exit != 0 else differs}", verdict)
        if changed := await self.copy(request).altered(ctx, request.candidate, folder):
            message = f"The commands changed {', '.join(changed[:10])}, so what they judged is not the candidate."
            raise Failure(code, message, verdict.model_copy(update={"passed": False}))


class Checks(_Trials):
    name = "checks.run"

    async def execute(self, request: Trial, key: str, ctx: Context) -> Verdict:
        _, verdict = await self.check(ctx, request)
        return verdict

    def reconcile(self, request: Trial, key: str) -> NotApplied:
        """A verdict that was lost is reached again."""
        return NotApplied()


class Scenarios(_Trials):
    """They run on what the checks have built. The database is held from the first until it is clean again."""

    name = "scenarios.run"

    def resources(self, request: Trial) -> list[str]:
        return database_of(self.repos.environment(request.repository, request.environment))

    async def execute(self, request: Trial, key: str, ctx: Context) -> Verdict:
        scenarios = self.repos.repository(request.repository).scenarios
        if missing := [name for name in request.names if name not in scenarios]:
            raise unconfigured(f"the scenario {missing[0]!r} is gone.")
        folder = await self._built(ctx, request)
        results = [await self._play(ctx, request, folder, name, scenarios[name]) for name in request.names]
        cleaned = await self._clean(ctx, request)
        verdict = Verdict(
            passed=_all_passed(results) and (cleaned is None or cleaned.exit == 0),
            candidate=request.candidate,
            results=results,
            cleanup="processes only" if cleaned is None else "confirmed" if cleaned.exit == 0 else "failed",
            cleaned_by=cleaned,
        )
        if verdict.cleanup == "failed":
            raise Failure(
                "NOT_CLEANED_UP", f"The scenarios' data may remain, so nothing is committed. {cleaned}", verdict
            )
        await self.judge(ctx, request, folder, verdict, "SCENARIO_FAILED")
        return verdict

    async def reconcile(self, request: Trial, key: str, ctx: Context) -> NotApplied:
        """Scenarios that were cut short count as not run once their data is gone. Till then the database is held."""
        if (cleaned := await self._clean(ctx, request)) and cleaned.exit != 0:
            raise Mismatch(f"the scenarios were cut short, and their data may remain. {cleaned}")
        return NotApplied()

    async def _built(self, ctx: Context, request: Trial) -> Path:
        """A restart of the machine may have taken the checks' copy away."""
        folder = self.copy(request).find()
        if not (folder and folder.is_dir() and _built_mark(folder, request).exists()):
            folder, _ = await self.check(ctx, request)
        return folder

    async def _play(self, ctx: Context, request: Trial, folder: Path, name: str, scenario: Scenario) -> Outcome:
        ran = await Program(scenario.run, self._env(request), timeout=scenario.timeout).run(ctx, folder)
        actual = ran.stdout.replace("\r\n", "\n").strip()
        passed = ran.exit == 0 and actual == scenario.expect
        return Outcome(name=name, passed=passed, expected=scenario.expect, actual=actual, ran=ran)

    async def _clean(self, ctx: Context, request: Trial) -> Ran | None:
        argv = self.repos.settings[request.repository].cleanup
        return await Program(argv, self._env(request)).run(ctx, await self._built(ctx, request)) if argv else None

    def _env(self, request: Trial) -> dict[str, str]:
        repository = self.repos.settings[request.repository]
        return repository.env | repository.environments[request.environment].env


def _built_mark(folder: Path, request: Trial) -> Path:
    return folder.with_name(f".built-{request.candidate}")


def _all_passed(results: Sequence[Outcome]) -> bool:
    return bool(results) and all(each.passed for each in results)


def _skipped(check: Check, ran: Ran) -> str:
    return "; ".join(filter(None, [check.skips, *_SKIPPED.findall(f"{ran.stdout}\n{ran.stderr}")[-1:]]))
