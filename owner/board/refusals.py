"""The board's refusals, each with a hint that tells a model what to do next."""

from ...engine.errors import RemitError

_FOR_THE_HOST = "Do not try again: whoever runs the host must mend how it names its callers."

HINTS = {
    "E_NO_AGENT": f"A board needs `Caller(scope, id)`. {_FOR_THE_HOST}",
    "E_BROKEN_CHAIN": _FOR_THE_HOST,
    "E_CYCLE": _FOR_THE_HOST,
    "E_NOT_FOUND": "Read the board for the ids of its tasks.",
    "E_CROSS_RUN": "Scopes are kept apart: do not try again, or try other ids. Read the board for your own tasks.",
    "E_NOT_LEAD": "Ask the lead. To hand in your own work, file its evidence and submit the task.",
    "E_STATUS": "Read the task, and go on from where it is.",
    "E_TERMINAL": "Its verdict stands until the lead reopens it with `reject`. If something is wrong, file a blocker.",
    "E_TASK_CONFLICT": (
        "Read the board and take another task. The lead can cancel this one, or give it to someone else with `claim` "
        "once it has been submitted and rejected."
    ),
    "E_RESOLUTION_INVALID": "File a `decision` that is not REFUTED, and name an existing blocker of the same task.",
    "E_BLOCKERS_OPEN": "For each, file a `decision` that resolves it, or reject the task. A waiver lifts no blocker.",
    "E_EVIDENCE_MISSING": (
        "Reject it, so that its claimant files a `fact` or `artifact` with an evidence path. If there can be no "
        "evidence, accept it with a waiver that says why."
    ),
    "E_STORE_INTEGRITY": "Do not try again, or waive it. A person must back the ledger up and mend those rows' scope.",
    "E_PAGE_CHANGED": "Drop the cursor and token, read from the first page again, and skip the ids that you have seen.",
    "E_VERIFICATION_POLICY": (
        "The lead opens a verified task with one command and at least one file. Each file must exist, be named "
        "relative to the workspace, and stay inside it."
    ),
    "E_VERIFICATION_ROLE": "The worker who has claimed the task verifies it; the lead then reads the receipt.",
    "E_VERIFICATION_COMMAND": "Read the task, and pass its command exactly, spaces included.",
    "E_VERIFICATION_CAPABILITY": (
        "Do not try again until a person allows it: `remit mcp --allow board.verify`, or "
        '`Host(authorize=allow("board.verify"))`. Meanwhile, file a blocker.'
    ),
    "E_VERIFICATION_RECEIPT": (
        "Its claimant must `verify` it after the last change to its files; no fact stands in for that. The lead can "
        "also reject it, or accept it with a waiver."
    ),
}


def refusal(code: str, message: str, hint: str | None = None) -> RemitError:
    return RemitError(code, message, hint or HINTS[code])
