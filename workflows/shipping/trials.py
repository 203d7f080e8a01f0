"""Run a repository's checks and scenarios on a copy of one frozen candidate."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...delivery import Adapter, Mismatch, NotApplied
from ...delivery.adapters import Program, Ran
from ...engine import Context, Failure
from .estate import Estate, database_of, unconfigured
from .settings import Check, Scenario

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

    def __init__(self, estate: Estate) -> None:
        self.estate = estate
        steps = [each for it in estate.repositories.values() for each in (*it.checks.values(), *it.scenarios.values())]
        self.timeout = 1800 + sum(each.timeout for each in steps)

    def folder(self, request: Trial) -> Path:
        return self.estate.work / "trials" / request.copy_name

    async def judged(self, ctx: Context, request: Trial, verdict: Verdict, code: str) -> Verdict:
        if failed := next((each for each in verdict.results if not each.passed), None):
            differs = f"expected {failed.expected!r:.200}, and got {failed.actual!r:.200}"
            raise Failure(code, f"{failed.name}: {failed.ran if failed.ran.exit != 0 else differs}", verdict)
        remote = self.estate.remotes[request.repository]
        if changed := await remote.altered(ctx, request.candidate, self.folder(request)):
            message = f"The commands changed {', '.join(changed[:10])}, so what they judged is not the candidate."
            raise Failure(code, message, verdict.model_copy(update={"passed": False}))
        return verdict


class Checks(_Trials):
    """It stops at the first that fails, since a later one may need what that one builds."""

    name = "checks.run"

    async def execute(self, request: Trial, key: str, ctx: Context) -> Verdict:
        repository, folder = self.estate.repository(request.repository), self.folder(request)
        await self.estate.remotes[request.repository].check_out(ctx, request.candidate, folder)
        results: list[Outcome] = []
        for name, check in repository.checks.items():
            ran = await Program(check.run, repository.env, timeout=check.timeout).run(ctx, folder)
            results.append(Outcome(name=name, passed=ran.exit == 0, skipped=_skipped(check, ran), ran=ran))
            if ran.exit != 0:
                break
        verdict = Verdict(passed=_all_passed(results), candidate=request.candidate, results=results)
        return await self.judged(ctx, request, verdict, "CHECK_FAILED")

    def reconcile(self, request: Trial, key: str) -> NotApplied:
        """A verdict that was lost is reached again."""
        return NotApplied()


class Scenarios(_Trials):
    """They run on what the checks have built. The database is held from the first until it is clean again."""

    name = "scenarios.run"

    def resources(self, request: Trial) -> list[str]:
        return database_of(self.estate.environment(request.repository, request.environment))

    async def execute(self, request: Trial, key: str, ctx: Context) -> Verdict:
        scenarios = self.estate.repository(request.repository).scenarios
        if missing := [name for name in request.names if name not in scenarios]:
            raise unconfigured(f"the scenario {missing[0]!r} is gone.")
        if not self.folder(request).is_dir():
            raise Failure("CANDIDATE_GONE", f"{self.folder(request)}, where the checks built the candidate, is gone.")
        results = [await self._play(ctx, request, name, scenarios[name]) for name in request.names]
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
        return await self.judged(ctx, request, verdict, "SCENARIO_FAILED")

    async def reconcile(self, request: Trial, key: str, ctx: Context) -> NotApplied:
        """Scenarios that were cut short count as not run once their data is gone. Till then the database is held."""
        if (cleaned := await self._clean(ctx, request)) and cleaned.exit != 0:
            raise Mismatch(f"the scenarios were cut short, and their data may remain. {cleaned}")
        return NotApplied()

    async def _play(self, ctx: Context, request: Trial, name: str, scenario: Scenario) -> Outcome:
        ran = await Program(scenario.run, self._env(request), timeout=scenario.timeout).run(ctx, self.folder(request))
        actual = ran.stdout.replace("\r\n", "\n").strip()
        passed = ran.exit == 0 and actual == scenario.expect
        return Outcome(name=name, passed=passed, expected=scenario.expect, actual=actual, ran=ran)

    async def _clean(self, ctx: Context, request: Trial) -> Ran | None:
        argv = self.estate.repositories[request.repository].cleanup
        return await Program(argv, self._env(request)).run(ctx, self.folder(request)) if argv else None

    def _env(self, request: Trial) -> dict[str, str]:
        repository = self.estate.repositories[request.repository]
        return repository.env | repository.environments[request.environment].env


def _all_passed(results: Sequence[Outcome]) -> bool:
    return bool(results) and all(each.passed for each in results)


def _skipped(check: Check, ran: Ran) -> str:
    return "; ".join(filter(None, [check.skips, *_SKIPPED.findall(f"{ran.stdout}\n{ran.stderr}")[-1:]]))
