"""Deploy an image, and believe only the running service."""

import time
from pathlib import Path
from typing import Any

from ...engine.errors import Failure, Transient
from ...engine.runs.reading.state import View
from ...engine.worker.context import Context
from ..adapter import Mismatch, NotApplied, Pending
from .command import NOT_APPLIED, PENDING, REFUSED
from .file_write import FileText, FileWrite
from .http import Http, HttpRequest
from .remote import ObjectId, RefName
from .service import OnServices, Running, Service


class Rollout(View):
    service: str
    endpoint: str
    commit: ObjectId
    image: str
    version: RefName


class Deploy(OnServices[Rollout, Running]):
    """A service does not say that a deploy is on its way, so a note on disk says that one was asked for.

    With that note it is never asked for again: the service has `rollout_seconds` to run it, and then a person decides.
    """

    name = "service.deploy"

    def resources(self, request: Rollout) -> list[str]:
        return [f"service:{request.service}", *self.service(request.service).resources]

    async def execute(self, request: Rollout, key: str, ctx: Context[Any]) -> Running | Pending:
        service = self.service(request.service)
        if service.endpoint != request.endpoint:
            raise Failure("E_REQUEST_REFUSED", f"The endpoint of {service.name} is no longer {request.endpoint}.")
        if isinstance(found := await ctx.to_thread(_look, service, request), Running):
            return found
        note = _note(service, key)
        await ctx.to_thread(FileWrite(note.parent).execute, FileText(path=key, text=request.model_dump_json()), key)
        try:
            await _ask_for(ctx, service, request, key)
        except (Failure, Transient):
            note.unlink()
            raise
        note.touch()
        found = await ctx.to_thread(_look, service, request)
        return found if isinstance(found, Running) else Pending()

    async def reconcile(self, request: Rollout, key: str, ctx: Context[Any]) -> Running | NotApplied | Pending:
        service = self.service(request.service)
        if isinstance(found := await ctx.to_thread(_look, service, request), Running):
            return found
        if not (note := _note(service, key)).exists():
            return NotApplied()
        if time.time() - note.stat().st_mtime < service.rollout_seconds:
            return Pending()
        raise Mismatch(f"{service.rollout_seconds:g} seconds after the deploy of {request.commit:.12}, {found}")


async def _ask_for(ctx: Context[Any], service: Service, request: Rollout, key: str) -> None:
    values = request.model_dump(include={"commit", "image", "version"})
    if isinstance(service.deploy, Http):
        await ctx.to_thread(service.deploy.execute, HttpRequest(body=values), key)
        return
    variables = {f"REMIT_{name.upper()}": value for name, value in values.items()}
    ran = await service.deploy.run(ctx, service.folder, REMIT_KEY=key, **variables)
    if not ran.started:
        raise Failure("E_REQUEST_REFUSED", str(ran), ran)
    if ran.exit == NOT_APPLIED:
        raise Transient(str(ran))
    if ran.exit == REFUSED:
        raise Failure("E_PLATFORM_REFUSED", str(ran), ran)
    if ran.exit not in (0, PENDING):
        raise Mismatch(f"the deploy may be done in part. {ran}")


def _look(service: Service, request: Rollout) -> Running | str:
    """What is running if that is what was requested, or else how it differs."""
    if (running := service.running()) is None:
        return f"{service.status_url} does not give `commit`, `image`, `version` and `ready` as JSON"
    if (running.commit, running.image, running.version) != (request.commit, request.image, request.version):
        return f"{service.name} runs version {running.version}: commit {running.commit:.12}, image {running.image}"
    if not running.ready:
        return f"{service.name} is not ready"
    return running if service.answers() else f"{service.endpoint} does not answer"


def _note(service: Service, key: str) -> Path:
    return service.remote.folder / "deploys" / key
