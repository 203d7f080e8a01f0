"""Start runs."""

from typing import Any

from fastapi import Response
from pydantic import BaseModel, Field

from ....engine import Budget, Run
from ....engine.artifacts import canonical
from ....engine.errors import bad_input
from ....engine.limits import ITEMS_MAX
from ....engine.runs.caller_input import JsonText
from ..guarded_route import router
from ..site import Call
from .bodies import Body

routes = router("/api/runs", "runs")


class Amounts(Body):
    steps: int | None = None
    tokens: int | None = None
    seconds: float | None = None


class _Starting(Body):
    workflow: str
    priority: int = 0
    lane: str | None = None
    budget: Amounts | None = None

    def options(self) -> tuple[int, str | None, Budget | None]:
        return self.priority, self.lane, self.budget and Budget(**dict(self.budget))


class Start(_Starting):
    input: Any = None
    key: str | None = Field(None, description="Always gives the same run of this workflow.")


class StartMany(_Starting):
    inputs: list[Any] = Field(max_length=ITEMS_MAX)
    keys: list[str | None] | None = None


class Started(BaseModel):
    id: str
    workflow: str


def key_of(call: Call, key: str | None) -> str | None:
    """What starts something has a key, which the header may give instead."""
    if key is not None and call.idempotency_key not in (None, key):
        raise bad_input("`key` and the Idempotency-Key header differ.", "Give one of them.")
    return call.idempotency_key if key is None else key


def started(call: Call, run: Run) -> Response:
    body = canonical({"id": run.id, "workflow": run.workflow})
    return Response(body, 201, {"Location": f"{call.base}/api/runs/{run.id}"}, "application/json")


@routes.post("", status_code=201, response_model=Started)
async def start_run(call: Call, body: Start) -> Response:
    """Answers once the run is on disk. With a key that has a run, it gives that run."""
    workflow = call.host.definitions.require_held(body.workflow)
    return started(
        call, await call.host.start(workflow, JsonText.of(body.input), key_of(call, body.key), *body.options())
    )


@routes.post("/many", status_code=201)
async def start_runs(call: Call, body: StartMany) -> list[Started]:
    """One run for each input, all in one commit or none."""
    keys, prefix = body.keys, call.idempotency_key
    if prefix is not None:
        given = [None] * len(body.inputs) if keys is None else keys
        keys = [f"{prefix}:{number}" if key is None else key for number, key in enumerate(given)]
    runs = await call.host.start_many(
        call.host.definitions.require_held(body.workflow), map(JsonText.of, body.inputs), keys, *body.options()
    )
    return [Started(id=run.id, workflow=run.workflow) for run in runs]
