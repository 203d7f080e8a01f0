"""Write to a member of a run's team."""

from dataclasses import asdict
from typing import Annotated, Any

from cyclopts import Parameter

from ....engine import Run
from ...text.inert import as_json
from ..inputs import read_text
from ..options import AUDITED, Audited, RunId
from ..terminal import Terminal


def post(
    run: RunId,
    member: str,
    text: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    wait: bool = False,
    common: Audited = AUDITED,
) -> None:
    """Send a letter to a member, which reads it before its next model request.

    Parameters
    ----------
    member
        Its name, as `remit show RUN` lists it.
    text
        The letter, `@FILE`, or `-` for standard input.
    wait
        Wait for what the member next submits, and print that. A worker must be executing the run.
    """
    written = read_text(text)

    async def send(found: Run) -> None:
        letter = await found.post(member, written, **common.audit)
        answer: dict[str, Any] = asdict(letter) | {"at": letter.at.isoformat()}
        said = f"Letter {letter.id} is in the mailbox of {letter.to}."
        if not any(each.turns for each in await found.members() if (each.team, each.name) == (letter.team, member)):
            said += " No member of that name has taken a turn yet."
        if wait:
            Terminal.current.note(said)
            answer["reply"] = await found.reply(letter)
            said = f"Reply: {as_json(answer['reply'], indent=2)}"
        Terminal.current.answer(answer, said)

    common.with_run(run, send)
