"""Commands on one run. They need none of the user's code."""

from typing import Annotated

from ...engine import RunState
from .lines import standing
from .options import AUDITED, INPUT, Audited, RunId, read_input
from .terminal import Terminal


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


def _tell(state: RunState) -> None:
    move = [f"Next: {state.next}"] if state.next else []
    Terminal.current.answer(state, f"Run {state.id} is {standing(state)}.", *move)
