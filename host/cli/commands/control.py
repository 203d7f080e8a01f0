"""Commands on runs. They need none of the user's code."""

from typing import Annotated

from cyclopts import Parameter

from ....engine import Run, RunState
from ....engine.errors import bad_input
from ...bulk import Command, Verb
from ...text.runs import standing
from ..filters import NO_FILTERS, Filters, command_all
from ..inputs import read_answer, read_input
from ..options import AUDITED, COMMON, INPUT, Answer, Audited, Common, RunId
from ..terminal import DONE, Terminal

Revision = Annotated[int | None, Parameter(help="Refuse if the run has changed since this revision.")]


def pause(run: RunId | None = None, /, *, filters: Filters = NO_FILTERS, common: Audited = AUDITED) -> int:
    """Start no further node, in the run or its children. Those in flight finish."""
    return _give("pause", lambda run, audit: run.pause(**audit), run, filters, common)


def resume(run: RunId | None = None, /, *, filters: Filters = NO_FILTERS, common: Audited = AUDITED) -> int:
    """Go on after a pause."""
    return _give("resume", lambda run, audit: run.resume(**audit), run, filters, common)


def cancel(
    run: RunId | None = None, /, *, no_cleanup: bool = False, filters: Filters = NO_FILTERS, common: Audited = AUDITED
) -> int:
    """Stop a run and its children, and run their clean-up nodes.

    Parameters
    ----------
    no_cleanup
        Skip the clean-up nodes. This needs no worker and no definition.
    """
    return _give("cancel", lambda run, audit: run.cancel(cleanup=not no_cleanup, **audit), run, filters, common)


def retry(run: RunId | None = None, /, *, filters: Filters = NO_FILTERS, common: Audited = AUDITED) -> int:
    """Go on from the node that stopped, with the same code. After a change to the code, use `upgrade`."""
    return _give("retry", lambda run, audit: run.retry(**audit), run, filters, common)


def signal(
    run: RunId,
    name: str,
    payload: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    input: Annotated[str | None, INPUT] = None,
    key: str | None = None,
    common: Audited = AUDITED,
) -> None:
    """Send a signal. It is kept until the run reaches the node of that name.

    Parameters
    ----------
    name
        The signal's name.
    payload
        The same as --input. With neither, the payload is null.
    key
        A second signal with this key is dropped.
    """
    if payload is not None and input is not None:
        raise bad_input("The payload is given twice.", "Give it after the name, or with --input.")
    given = input if payload is None else payload
    value = None if given is None else read_input(given)
    _tell(common.with_run(run, lambda run: run.signal(name, value, key, **common.audit)))


def fork(
    run: RunId, /, *, at: str | None = None, key: str | None = None, by: str | None = None, common: Common = COMMON
) -> None:
    """Start a new run with this one's input, and its outputs up to a node. The fork repeats no action unasked.

    Parameters
    ----------
    at
        The first node to run again. By default, the first of all.
    key
        Always gives the same fork.
    by
        The name to record. By default, your user name.
    """

    async def make(origin: Run) -> RunState:
        return await (await origin.fork(at, key=key, by=by)).state(brief=True)

    _tell(common.with_run(run, make))


def change_input(run: RunId, /, *, input: Annotated[str, INPUT], common: Audited = AUDITED) -> None:
    """Replace the whole input, and start a new generation from the first node."""
    value = read_input(input)
    _tell(common.with_run(run, lambda run: run.change_input(value, **common.audit)))


def answer(run: RunId, answer: Answer, /, *, revision: Revision = None, common: Audited = AUDITED) -> None:
    """Answer an agent's question."""
    value = read_answer(answer)
    _tell(common.with_run(run, lambda run: run.answer(value, revision=revision, **common.audit)))


def top_up(
    run: RunId,
    /,
    *,
    steps: int | None = None,
    tokens: int | None = None,
    seconds: float | None = None,
    revision: Revision = None,
    common: Audited = AUDITED,
) -> None:
    """Grant more to a run that waits for `budget`. With no amount, what ran out is granted once more.

    Parameters
    ----------
    steps
        More model requests.
    tokens
        More tokens, in and out.
    seconds
        More working time.
    """
    _tell(common.with_run(run, lambda run: run.top_up(steps, tokens, seconds, revision=revision, **common.audit)))


def unpin(run: RunId, /, *, common: Audited = AUDITED) -> None:
    """Let any machine go on with a run and its children, without the files of the one that they have used."""
    _tell(common.with_run(run, lambda run: run.unpin(**common.audit)))


def _give(verb: Verb, command: Command, id: str | None, filters: Filters, common: Audited) -> int:
    if id is None or filters != NO_FILTERS:
        return command_all(verb, command, id, filters, common)
    _tell(common.with_run(id, lambda run: command(run, common.audit)))
    return DONE


def _tell(state: RunState) -> None:
    move = [f"Next: {state.next}"] if state.next else []
    Terminal.current.answer(state, f"Run {state.id} is {standing(state)}.", *move)
