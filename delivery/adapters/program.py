"""Run a configured program in a bare environment."""

import os
import shlex
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...engine.credentials import Credentials
from ...engine.runs.reading.state import View
from ...engine.supervisor import ProcessTimeout
from ...engine.worker.context import Context

_KEPT_CHARS = 8000


class Ran(View):
    command: str
    exit: int | None
    """None if it did not start, or ran out of time."""
    started: bool
    seconds: float
    stdout: str
    stderr: str

    def __str__(self) -> str:
        ending = "gave no exit status" if self.exit is None else f"exited with {self.exit}"
        return f"`{self.command}` {ending}: {(self.stderr.strip() or self.stdout.strip())[-1500:]}".removesuffix(": ")


@dataclass(frozen=True)
class Program:
    """Of the worker's variables it gets `PATH`, `LANG` and those in `pass_env`. Its `HOME` is a new, empty folder."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict[str, str])
    pass_env: Sequence[str] = ()
    timeout: float = 600.0

    async def run(self, ctx: Context[Any], cwd: Path, **variables: str) -> Ran:
        """All that it started has ended when this returns."""
        began, started = time.monotonic(), True
        passed = {name: os.environ[name] for name in self.pass_env if name in os.environ}
        with tempfile.TemporaryDirectory(prefix="remit-home-", ignore_cleanup_errors=True) as home:
            env = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
            # Otherwise git would find the user's own repository above the folder.
            env |= {"HOME": home, "TMPDIR": home, "GIT_CEILING_DIRECTORIES": str(cwd.parent)}
            try:
                env = {**env, **self.env, **passed, **variables}
                result = await ctx.run_process(self.argv, cwd=cwd, timeout=self.timeout, env=env)
                exit, stdout, stderr = result.returncode, result.stdout, result.stderr
            except ProcessTimeout as late:
                exit, stdout, stderr = None, late.result.stdout, f"{late.result.stderr}\n{late}"
            except OSError as error:
                if str(error.filename) not in (self.argv[0], str(cwd)):  # The fault is the worker's own.
                    raise
                exit, stdout, stderr, started = None, "", f"It did not start: {error}", False
        secrets = Credentials(os.environ, (value for name, value in passed.items() if name != "HOME"))
        stdout, stderr = (_shortened(secrets.hide(text)) for text in (stdout, stderr))
        seconds = round(time.monotonic() - began, 3)
        return Ran(
            command=shlex.join(self.argv), exit=exit, started=started, seconds=seconds, stdout=stdout, stderr=stderr
        )


def _shortened(text: str) -> str:
    half = _KEPT_CHARS // 2
    return (
        text
        if len(text) <= _KEPT_CHARS
        else f"{text[:half]}\n[{len(text) - 2 * half:,} characters cut]\n{text[-half:]}"
    )
