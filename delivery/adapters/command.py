"""Act by running one fixed program, and read the result back with another."""

import asyncio
import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, cast

from pydantic import BaseModel
from typing_extensions import TypeVar

from ...engine.artifacts import parse
from ...engine.credentials import Credentials
from ...engine.definition.wiring import storable_codec
from ...engine.errors import Failure, Transient, bad_definition
from ...engine.runs.reading.state import View
from ...engine.supervisor import ProcessResult
from ...engine.worker.context import Context
from ..adapter import Adapter, Mismatch, NotApplied, Pending
from .command_line import CommandLine
from .settings import configure
from .unclear import Unclear

# Above what a crash, a shell or a signal gives, so that no program says one of these by accident.
NOT_APPLIED, PENDING, MISMATCH, REFUSED = range(210, 214)

# Linux allows 128 KiB in one variable or argument.
_REQUEST_BYTES_MAX = 100_000
_ENDING_SECONDS = 10.0
_SHOWN_CHARS = 2000

Request = TypeVar("Request", default=dict[str, Any])


class CommandReceipt(View):
    output: str
    """What the probe printed, without the space around it."""


class Command(Adapter[Request, CommandReceipt]):
    """Both programs get `REMIT_KEY`, and `REMIT_REQUEST` as JSON. An argument `{key}` or `{field}` is filled in.

    `timeout` is for each process. `env` is added to the worker's environment.
    """

    def __init__(
        self,
        do: Sequence[str | PurePath],
        probe: Sequence[str | PurePath],
        *,
        request: type[Request] = dict[str, Any],
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        name: str = "command",
        target: str | None = None,
        timeout: float = 60.0,
        settle: float = 30.0,
        idempotent: bool = False,
        repeatable: bool = False,
        local: bool = True,
    ) -> None:
        self._codec = storable_codec(request, "The request")
        fields = _fields(request)
        self._do, self._probe = CommandLine("do", do, fields), CommandLine("probe", probe, fields)
        self._cwd = _checked_folder(cwd)
        self._env = _checked_env({} if env is None else env)
        configure(self, name=name, target=self._described() if target is None else target, timeout=timeout)
        configure(self, settle=settle, idempotent=idempotent, repeatable=repeatable, local=local)
        self._process_seconds = self.timeout
        # A send is `do`, then probes for as long as the action may be missing from them.
        self.timeout = 2 * self._process_seconds + self.settle + _ENDING_SECONDS

    def types(self) -> tuple[type[Request], type[CommandReceipt]]:
        return self._codec.annotation, CommandReceipt

    async def execute(self, request: Request, key: str, ctx: Context) -> CommandReceipt | Pending:
        data, env = self._given(request, key)
        # Both now, so that nothing is done that could not be read back.
        do, probe = self._do.filled(data, key), self._probe.filled(data, key)
        try:
            result = await ctx.run_process(do, cwd=self._cwd, timeout=self._process_seconds, env=env)
        except OSError as error:
            # Only a failure to start names the program or its folder.
            if error.filename is None or error.filename not in (do[0], self._cwd):
                raise
            raise Transient(f"`do` did not start: {error}") from None
        if result.returncode == 0:
            return await self._confirm(probe, env, ctx)
        if result.returncode == PENDING:
            return Pending()
        said = self._said("do", result)
        if result.returncode == NOT_APPLIED:
            raise Transient(said)
        if result.returncode == REFUSED:
            raise Failure("E_PLATFORM_REFUSED", said)
        raise Mismatch(said) if result.returncode == MISMATCH else Unclear(said)

    async def reconcile(
        self, request: Request, key: str, ctx: Context
    ) -> CommandReceipt | NotApplied | Pending | Failure:
        try:
            data, env = self._given(request, key)
            self._do.filled(data, key)
        except Failure:
            return NotApplied()  # No send of this request can have started `do`.
        try:
            probe = self._probe.filled(data, key)
        except Failure as refusal:  # `probe` may have been changed since the send.
            raise Unclear(refusal.message) from None
        return await self._look(probe, env, ctx)

    async def _confirm(self, probe: list[str], env: dict[str, str], ctx: Context) -> CommandReceipt | Pending:
        deadline, delay = time.monotonic() + self.settle, 0.05
        while isinstance(found := await self._look(probe, env, ctx), NotApplied):
            if (left := deadline - time.monotonic()) <= 0:
                # Left unknown, the same probe would have it done a second time.
                raise Mismatch("`do` exited with 0, and `probe` finds no trace of it")
            await asyncio.sleep(min(delay := delay * 2, left))
        if isinstance(found, Failure):
            raise found
        return found

    async def _look(
        self, probe: list[str], env: dict[str, str], ctx: Context
    ) -> CommandReceipt | NotApplied | Pending | Failure:
        result = await ctx.run_process(probe, cwd=self._cwd, timeout=self._process_seconds, env=env)
        if result.returncode == 0:
            return CommandReceipt(output=self._hide(result.stdout).strip())
        if result.returncode == NOT_APPLIED:
            return NotApplied()
        if result.returncode == PENDING:
            return Pending()
        said = self._said("probe", result)
        if result.returncode == REFUSED:
            return Failure("E_PLATFORM_REFUSED", said)
        raise Mismatch(said) if result.returncode == MISMATCH else Unclear(said)

    def _given(self, request: Request, key: str) -> tuple[Any, dict[str, str]]:
        """The request as JSON data, and the programs' environment."""
        body = self._codec.encode(request).body
        if len(body) > _REQUEST_BYTES_MAX:
            raise Failure("E_REQUEST_REFUSED", f"The request is over {_REQUEST_BYTES_MAX:,} bytes. Pass a file's path.")
        return parse(body), {**os.environ, **self._env, "REMIT_KEY": key, "REMIT_REQUEST": body.decode()}

    def _described(self) -> str:
        # An argument may be a secret. The digest still keeps an approval from passing to another command.
        digest = hashlib.sha256(os.fsencode("\0".join(self._do.argv))).hexdigest()[:8]
        return f"{PurePath(self._do.argv[0]).name}{f' in {self._cwd}' if self._cwd else ''} (arguments {digest})"

    def _hide(self, output: str) -> str:
        return Credentials({**os.environ, **self._env}).hide(output)

    def _said(self, what: str, result: ProcessResult) -> str:
        words = self._hide(result.stderr).strip()[-_SHOWN_CHARS:]
        return f"`{what}` exited with {result.returncode}{f': {words}' if words else ''}"


def _fields(request: object) -> list[str] | None:
    is_model = isinstance(request, type) and issubclass(request, BaseModel)
    return list(cast("type[BaseModel]", request).model_fields) if is_model else None


def _checked_folder(cwd: Any) -> str | None:
    try:
        return None if cwd is None else str(Path(cwd).resolve())
    except (TypeError, ValueError):
        raise bad_definition(f"`cwd` cannot be {cwd!r:.80}.", "Give a folder's path.") from None


def _checked_env(env: object) -> dict[str, str]:
    if isinstance(env, Mapping):
        checked = dict(cast("Mapping[Any, Any]", env))
        texts = all(isinstance(each, str) and "\0" not in each for each in (*checked, *checked.values()))
        if texts and all(name and "=" not in name for name in checked):
            return checked
    raise bad_definition("`env` is malformed.", "Give a dict of names and texts, with no NUL and no `=` in a name.")
