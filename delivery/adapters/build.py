"""Build one commit into an image, unless that has been done."""

import re
from typing import Any

from ...engine.errors import Failure, Transient
from ...engine.runs.state import View
from ...engine.worker.context import Context
from ..adapter import Mismatch, NotApplied, Pending
from .command import NOT_APPLIED, PENDING
from .remote import ObjectId, RefName
from .service import OnServices
from .unclear import Unclear


class BuildOrder(View):
    service: str
    commit: ObjectId
    version: RefName


class Image(View):
    commit: str
    version: str
    image: str
    """Its digest."""


class Build(OnServices[BuildOrder, Image]):
    """Only `find_build` says whether there is an image: it prints the digest, or exits as a `Command`'s probe does."""

    name = "service.build"

    def resources(self, request: BuildOrder) -> list[str]:
        return [f"build:{request.commit}"]

    async def execute(self, request: BuildOrder, key: str, ctx: Context[Any]) -> Image | Pending:
        service = self.service(request.service)
        try:
            found = await self.reconcile(request, key, ctx)
        except Unclear as error:
            raise Transient(str(error)) from None
        if not isinstance(found, NotApplied):
            return found
        remote, folder = service.remote, service.remote.folder / "builds" / key
        await remote.fetch(ctx, request.commit)
        try:
            await remote.check_out(ctx, request.commit, folder)
            ran = await service.build.run(ctx, folder, **_variables(request))
        finally:
            await ctx.to_thread(remote.discard, folder)
        if not isinstance(found := await self.reconcile(request, key, ctx), NotApplied):
            return found
        if ran.exit == 0:
            raise Mismatch("`build` exited with 0, and `find_build` finds no image")
        raise Failure("E_BUILD_FAILED", f"There is no image of {request.commit:.12}. {ran}", ran)

    async def reconcile(self, request: BuildOrder, key: str, ctx: Context[Any]) -> Image | NotApplied | Pending:
        service = self.service(request.service)
        ran = await service.find_build.run(ctx, service.folder, **_variables(request))
        if ran.exit == 0 and re.fullmatch(r"\w[\w:@/.+=-]*", digest := ran.stdout.strip()):
            return Image(commit=request.commit, version=request.version, image=digest)
        if ran.exit in (NOT_APPLIED, PENDING):
            return NotApplied() if ran.exit == NOT_APPLIED else Pending()
        raise Unclear(f"`find_build` must print a digest alone, or exit with {NOT_APPLIED} if there is none. {ran}")


def _variables(request: BuildOrder) -> dict[str, str]:
    return {"REMIT_COMMIT": request.commit, "REMIT_VERSION": request.version}
