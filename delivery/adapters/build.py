"""Build one commit into an image, unless that has been done."""

import re
from typing import Any

from ...engine.errors import Failure, Transient
from ...engine.runs.reading.state import View
from ...engine.worker.context import Context
from ..adapter import Mismatch, NotApplied, Pending
from .command import NOT_APPLIED, PENDING
from .copies import Copy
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
        await service.remote.fetch(ctx, request.commit)
        copy = Copy(service.remote, key)
        try:
            ran = await service.build.run(ctx, await copy.make(ctx, request.commit), **_variables(request))
        finally:
            await ctx.to_thread(copy.discard)
        if not isinstance(found := await self.reconcile(request, key, ctx), NotApplied):
            return found
        if ran.exit == 0:
            raise Mismatch("`build` exited with 0, and `find_build` finds no image")
        raise Failure("E_BUILD_FAILED", f"There is no image of {request.commit:.12}. {ran}", ran)

    async def reconcile(self, request: BuildOrder, key: str, ctx: Context[Any]) -> Image | NotApplied | Pending:
        service = self.service(request.service)
        ran = await service.find_build.run(ctx, service.folder, **_variables(request))
        if ran.exit == 0 and re.fullmatch(r"\w[\w:@/.+=-]*", digest := ran.stdout.strip()):
            await ctx.to_thread(Copy(service.remote, key).discard)  # That of a build whose worker was killed.
            return Image(commit=request.commit, version=request.version, image=digest)
        if ran.exit in (NOT_APPLIED, PENDING):
            return NotApplied() if ran.exit == NOT_APPLIED else Pending()
        rule = f"`find_build` must print a digest alone, or exit with {NOT_APPLIED} if there is none."
        hidden = " The values of `pass_env` are taken for secrets: set any other in `env`." * ("***" in ran.stdout)
        raise Unclear(f"{rule}{hidden} {ran}")


def _variables(request: BuildOrder) -> dict[str, str]:
    return {"REMIT_COMMIT": request.commit, "REMIT_VERSION": request.version}
