"""Write what became of each row of a batch."""

import contextlib
import csv
import os
from collections.abc import Callable, Generator
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from ....engine import RemitError, RunState
from ....engine.errors import bad_input
from ....engine.runs.pruned_keys import Pruned
from ...text.inert import as_json, inert
from ..inputs import typed_path
from ..terminal import Terminal

Entry = dict[str, Any]
Put = Callable[[Entry], object]

_COLUMNS = ("line", "key", "run_id", "status", "reason", "result", "error_code", "error_message", "next")


def entry(line: int, state: RunState | Pruned) -> Entry:
    told: Entry = {"line": line, "key": state.key, "run_id": state.id, "status": state.status, "reason": state.reason}
    if isinstance(state, Pruned):
        return told | {
            "result": None,
            "error": {"code": "E_PRUNED", "message": state.account, "node": None},
            "next": None,
        }
    error = state.error and state.error.model_dump(include={"code", "message", "node"})
    return told | {"result": state.result, "error": error, "next": state.next}


def checked_out(out: str, source: str) -> Path:
    """Asked before anything starts, so that no results are lost to a wrong path."""
    path = typed_path(out).resolve()
    if Path(out).suffix.lower() not in (".jsonl", ".csv"):
        raise bad_input(f"--out cannot be {out}.", "Give a name that ends in .jsonl or .csv.")
    if source != "-" and path == typed_path(source).resolve():
        raise bad_input(f"--out would replace the rows in {source}.", "Give another name.")
    if not (os.access(path.parent, os.W_OK | os.X_OK) and path.parent.is_dir()) or path.is_dir():
        raise bad_input(f"{out} cannot be written.", "Give a file in a folder that exists and that you may write to.")
    return path


@contextlib.contextmanager
def results(out: Path | None) -> Generator[Put]:
    terminal = Terminal.current
    with contextlib.ExitStack() as stack:
        puts = [stack.enter_context(_file(out))] if out else []
        if terminal.as_json:
            puts.append(stack.enter_context(_json_list(terminal)))
        elif not out:
            terminal.use_utf8()
            puts.append(lambda entry: print(as_json(entry), file=terminal.out))
        yield lambda entry: [put(entry) for put in puts]
    terminal.out.flush()


@contextlib.contextmanager
def _json_list(terminal: Terminal) -> Generator[Put]:
    leads = chain("[", repeat(","))
    yield lambda entry: print(f"{next(leads)}{as_json(entry)}", file=terminal.out)
    terminal.line("]" if next(leads) == "," else "[]")


@contextlib.contextmanager
def _file(path: Path) -> Generator[Put]:
    """It appears whole or not at all."""
    is_table, draft = path.suffix.lower() == ".csv", path.with_name(f".remit-{os.getpid()}.part")
    try:
        # Without the BOM, Excel reads UTF-8 as the machine's code page.
        with draft.open("w", encoding="utf-8-sig" if is_table else "utf-8", newline="") as file:
            if is_table:
                (table := csv.writer(file)).writerow(_COLUMNS)
                yield lambda entry: table.writerow(_cells(entry))
            else:
                yield lambda entry: print(as_json(entry), file=file)
        draft.replace(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        hint = "The runs are in the ledger: `remit runs --json` has their results."
        raise RemitError("E_STORAGE", f"{path} cannot be written: {error.strerror}.", hint) from None
    finally:
        draft.unlink(missing_ok=True)


def _cells(entry: Entry) -> list[str]:
    error: Entry = entry["error"] or {}
    flat = entry | {"error_code": error.get("code"), "error_message": error.get("message")}
    return [_cell(flat[name]) for name in _COLUMNS]


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else as_json(value)
    # A spreadsheet would take these for formulas.
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + inert(value)
