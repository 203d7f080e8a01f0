"""Commands that look after the ledger itself."""

import re
from dataclasses import asdict
from datetime import timedelta
from typing import Annotated

from cyclopts import Parameter

from ....engine.errors import bad_input
from ... import care
from ...text.inert import one_line, refusal
from ...text.runs import counted
from ..options import COMMON, Common
from ..terminal import DONE, REFUSED, Terminal

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def migrate(
    *, create: Annotated[bool, Parameter(help="Make the ledger if there is none.")] = False, common: Common = COMMON
) -> None:
    """Bring a ledger to this remit's format. If there is anything to do, its workers must have stopped."""
    done = care.migrate(common.ledger, create=create)
    if done.was == done.format:
        said = [f"{done.ledger} has format {done.format} already."]
    elif done.was:
        said = [f"Migrated {done.ledger} from format {done.was} to {done.format}."]
    else:
        said = [f"Created the ledger {done.ledger}."]
    said += [f"As it was before, it is in {done.backup}"] if done.backup else []
    Terminal.current.answer({"ok": True, **asdict(done)}, *said)


def doctor(*, common: Common = COMMON) -> int:
    """Look for damage, stuck work and unsafe settings. It changes nothing, and exits 1 for damage."""
    found = care.doctor(common.ledger)
    lines: list[str] = []
    for each in found.findings:
        lines.append(f"{each.level:<8} {one_line(each.message)}")
        lines += [f"{'':<8} Next: {each.next}"] if each.next else []
    message, hint = f"The ledger {found.ledger} is damaged.", "Keep a copy of it, and `remit restore` a backup."
    lines += [f"No damage in {found.ledger}."] if found.ok else [f"E_DAMAGED: {message}", hint]
    Terminal.current.answer(asdict(found) | ({} if found.ok else refusal("E_DAMAGED", message, hint)), *lines)
    return DONE if found.ok else REFUSED


def backup(
    file: Annotated[str, Parameter(help="The SQLite file to write.")],
    /,
    *,
    overwrite: Annotated[bool, Parameter(help="Replace the file if it exists.")] = False,
    common: Common = COMMON,
) -> None:
    """Write the ledger, as it stands at one moment, to a file that only you can read. Workers go on meanwhile."""
    done = care.backup(file, common.ledger, overwrite=overwrite)
    said = f"Wrote {counted(done.runs, 'run')} to {done.file} ({_size(done.bytes)})."
    Terminal.current.answer({"ok": True, **asdict(done)}, said)


def restore(
    file: Annotated[str | None, Parameter(help="What `remit backup` wrote.")] = None,
    /,
    *,
    caution: Annotated[
        str, Parameter(help="For how long after the fence is lifted a start under a key may repeat a lost one.")
    ] = "7d",
    end_caution: Annotated[
        bool, Parameter(help="Restore nothing, and stop looking effects up on account of past restores.")
    ] = False,
    common: Common = COMMON,
) -> None:
    """Fill a new or empty ledger from a backup. It opens fenced, and looks its effects up before it sends them."""
    if end_caution == (file is not None):
        raise bad_input("Give a backup's file, or --end-caution.", "See `remit restore --help`.")
    if file is None:
        ended = care.end_caution(common.ledger)
        said = "Effects are no longer looked up before they are sent." if ended else "There is no caution to end."
        Terminal.current.answer({"ok": True, "ended": ended}, said)
        return
    done = care.restore(file, common.ledger, caution=_duration("--caution", caution))
    said = f"Restored {counted(done.runs, 'run')} into {done.ledger}. It is fenced, and sends nothing."
    then = f"Once every worker of the lost ledger has stopped: {done.next}"
    Terminal.current.answer({"ok": True, **asdict(done)}, said, then)


def copy(
    to: Annotated[str, Parameter(help="A new or empty ledger: a PostgreSQL URL, or a path.")],
    /,
    *,
    common: Common = COMMON,
) -> None:
    """Move the ledger to another database. Its workers must have stopped, and it is left fenced."""
    done = care.copy(to, common.ledger)
    said = [f"Copied {counted(done.runs, 'run')} into {done.ledger}. Both ledgers are fenced."]
    said += ["The source has been copied before, so this copy is treated as a restore."] * done.cautious
    Terminal.current.answer({"ok": True, **asdict(done)}, *said, f"Once nothing uses {done.source}: {done.next}")


def prune(
    *,
    older_than: Annotated[str, Parameter(help="How long ago they must have ended, as in 90d, 12h or 30m.")],
    workflow: Annotated[str | None, Parameter(help="Only this workflow's root runs, and no tasks.")] = None,
    dry_run: Annotated[bool, Parameter(help="Only count them.")] = False,
    common: Common = COMMON,
) -> None:
    """Remove runs and tasks that ended long ago, with their values. Their keys stay used. Workers go on meanwhile."""
    done = care.prune(_duration("--older-than", older_than), common.ledger, workflow=workflow, dry_run=dry_run)
    what = f"{counted(done.runs, 'run')} and {counted(done.tasks, 'task')} that ended by {done.before}"
    freed = f"{counted(done.artifacts or 0, 'artifact')} ({_size(done.bytes or 0)})"
    said = f"Would remove {what}." if dry_run else f"Removed {what}, and {freed}."
    Terminal.current.answer({"ok": True, **asdict(done)}, said)


def _duration(option: str, text: str) -> timedelta:
    if not (found := re.fullmatch(r"([0-9]{1,6})([smhdw])", text)) or int(found[1]) * _SECONDS[found[2]] > 10**10:
        raise bad_input(f"{option} cannot be {text!r:.80}.", "Give a whole number and s, m, h, d or w, as in 90d.")
    return timedelta(seconds=int(found[1]) * _SECONDS[found[2]])


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MiB" if count >= 2**20 else f"{count / 2**10:,.0f} KiB"
