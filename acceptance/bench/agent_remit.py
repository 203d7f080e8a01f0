"""Hold an agent's conversations on remit's `Host`, at its default settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import turns
import with_remit

from remit.engine import Agent, Workflow
from remit.host.scripted import Call, ScriptedModel, Submit


def workflow() -> Workflow:
    made = Workflow("agent", input=str, output=str)
    made.agent(Agent(turns.INSTRUCTIONS, str, [turns.lookup], max_steps=1_000), id="look")(
        lambda requirement: requirement
    )
    return made


@contextmanager
def opened(path: Path) -> Iterator[Callable[[range], Callable[[], str]]]:
    def prepare(orders: range) -> Callable[[], str]:
        script = [*(Call(turns.lookup, order=order) for order in orders), Submit("done")]
        engine.host.settings.models.default = ScriptedModel(script)
        return lambda: engine.loop.run(engine.result(str(orders)))

    with with_remit.opened(path, None, workflow) as engine:
        yield prepare
