"""What there is to see of a ledger as a whole."""

from functools import partial

from fastapi import Response
from fastapi.responses import PlainTextResponse

from ....engine import Check, Maintenance, RemitError, ScheduleState, WorkerState
from ....engine.ledger.snapshot import Snapshot
from ....engine.runs.reading.state import View
from ...described import WorkflowInfo, describe
from ...gauges import GAUGES, QUEUE, UNKNOWN, WAITING
from ...inbox import Inbox, read_inbox
from ...trend import Span, Trend
from ..guarded_route import needs, router
from ..refusals import as_response
from ..site import Call

routes = router("", "overview")


class Health(View):
    workers: list[WorkerState]
    maintenance: Maintenance
    queued: dict[str, int]
    """By workflow."""
    waiting: dict[str, int]
    """By reason."""
    unknown_outcomes: int
    trend: Trend


@routes.get("/api/inbox")
async def get_inbox(call: Call) -> Inbox:
    """All that waits for a person."""
    return await call.read(partial(read_inbox, store=call.host.store))


@routes.get("/api/workflows")
async def list_workflows(call: Call) -> list[WorkflowInfo]:
    """Those that this server can start."""
    return [describe(workflow) for workflow in call.host.definitions.newest_held().values()]


@routes.get("/api/check")
async def check(call: Call) -> Check:
    """Which definitions unfinished runs and tasks need, and whether this server holds them."""
    return await call.host.check()


@routes.get("/api/schedules")
async def list_schedules(call: Call) -> list[ScheduleState]:
    """Every schedule that a worker of this ledger has held."""
    return await call.host.schedules()


@routes.get("/api/health")
async def get_health(call: Call, span: Span = "hour") -> Health:
    """Workers, what is queued and waiting now, and endings and waits over time."""
    host = call.host
    queued, waiting, unknown = await call.read(lambda at: [each.read(at) for each in (QUEUE, WAITING, UNKNOWN)])
    return Health(
        workers=await host.workers(),
        maintenance=await host.maintenance(),
        queued=queued,
        waiting=waiting,
        unknown_outcomes=sum(unknown.values()),
        trend=await call.site.tally.trend(await host.ledger(), span),
    )


@routes.get("/healthz", openapi_extra=needs("nobody"), response_model=dict[str, bool])
async def healthz(call: Call) -> Response:
    """Whether the ledger can be read and written. It needs no token, and so tells no more than the code."""
    try:
        await call.read(lambda _: None)
        (await call.host.ledger()).writer.raise_lasting_fault()
    except RemitError as error:
        return as_response(RemitError(error.code, "The ledger cannot be used.", "The server's log has the cause."))
    return Response(b'{"ok":true}', media_type="application/json")


@routes.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(call: Call) -> Response:
    """Gauges, in Prometheus's text format."""
    return PlainTextResponse(await call.read(_exposed), media_type="text/plain; version=0.0.4")


def _exposed(snapshot: Snapshot) -> str:
    lines: list[str] = []
    for gauge in GAUGES:
        name = gauge.name.replace(".", "_")
        lines += [f"# HELP {name} {gauge.about}", f"# TYPE {name} gauge"]
        # Ids and reasons have no character that a label would have to escape.
        lines += [f'{name}{{{gauge.label}="{key}"}} {count}' for key, count in gauge.read(snapshot).items()]
    return "\n".join([*lines, ""])
