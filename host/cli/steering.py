"""Commands on one run. They need none of the user's code."""

from typing import Annotated

from cyclopts import Parameter

from ...engine import RunState
from .lines import standing
from .options import AUDITED, INPUT, Audited, RunId, read_answer, read_input
from .terminal import Terminal

Revision = Annotated[int | None, Parameter(help="Refuse if the run has changed since this revision.")]


def pause(run: RunId, /, *, common: Audited = AUDITED) -> None:
    """Start no further node. The one in flight finishes."""
    _tell(common.with_run(run, lambda run: run.pause(**common.audit)))


def resume(run: RunId, /, *, common: Audited = AUDITED) -> None:
    """Go on after a pause."""
    _tell(common.with_run(run, lambda run: run.resume(**common.audit)))


def cancel(run: RunId, /, *, no_cleanup: bool = False, common: Audited = AUDITED) -> None:
    """Stop a run, and run its clean-up nodes.

    Parameters
    ----------
    no_cleanup
        Skip the clean-up nodes. This needs no worker and no definition.
    """
    _tell(common.with_run(run, lambda run: run.cancel(cleanup=not no_cleanup, **common.audit)))


def retry(run: RunId, /, *, common: Audited = AUDITED) -> None:
    """Go on from the node that stopped, with the same code. After a change to the code, use `upgrade`."""
    _tell(common.with_run(run, lambda run: run.retry(**common.audit)))


def change_input(run: RunId, /, *, input: Annotated[str, INPUT], common: Audited = AUDITED) -> None:
    """Replace the whole input, and start a new generation from the first node."""
    value = read_input(input)
    _tell(common.with_run(run, lambda run: run.change_input(value, **common.audit)))


def answer(run: RunId, answer: str, /, *, revision: Revision = None, common: Audited = AUDITED) -> None:
    """Answer an agent's question: with text, or with a JSON object or `@FILE`."""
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


def _tell(state: RunState) -> None:
    move = [f"Next: {state.next}"] if state.next else []
    Terminal.current.answer(state, f"Run {state.id} is {standing(state)}.", *move)
