"""Spans that continue across restarts, and metrics. A provider is global, so each case is a process."""

import json

APP = """
    import os, sys
    from opentelemetry import metrics, trace
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    from families import ALLOW, Till, mapping, payer
    from remit.engine import Agent, Failure, Workflow, tool
    from remit.host import BlockingHost
    from remit.host.crashes import kill_at
    from remit.host.scripted import Call, ScriptedModel, Submit
    from stages import stage

    provider, reader = TracerProvider(), InMemoryMetricReader()
    exporter = ConsoleSpanExporter(out=open("spans", "a"), formatter=lambda span: span.to_json(None) + "\\n")
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    metrics.set_meter_provider(MeterProvider([reader]))
    tracer = trace.get_tracer("app")

    wf = Workflow("order")

    @wf.node
    def read(requirement):
        with tracer.start_as_current_span("own"):
            return requirement

    wf.agent(Agent("Think.", int, [tool(lambda: "hush", name="look")]), id="think")(lambda: "hush")
    wf.map(payer(Till()), id="each")(lambda: [7])

    @wf.node
    def last(ctx):
        if ctx.attempt == 1:
            raise Failure("NO", "hush")

    host = BlockingHost(workflows=[wf], authorize=ALLOW, model=ScriptedModel([Call("look"), Submit(1)]))
"""


def spans(project):
    found = {span["context"]["span_id"]: span for span in map(json.loads, project.lines("spans"))}
    assert len(found) == len(project.lines("spans"))

    def path(span):
        return (f"{path(found[span['parent_id']])} > " if span["parent_id"] else "") + span["name"]

    return [(path(span), span) for span in found.values()]


def test_one_trace_covers_a_run_through_a_kill_and_a_retry(project):
    project.write("app.py", APP)
    project.write(
        "main.py",
        """
        from app import *
        if sys.argv[1] == "first":
            kill_at(host.host, "before:pay")
            host.host.settings.worker = False
            with tracer.start_as_current_span("request"), host:
                host.start(wf, "hush", key="k")
            host.host.settings.worker = True
        run = host.run(workflow=wf, key="k")
        run.settled()
        run.retry()
        run.result()
        """,
    )
    project.type("python main.py first", status=-9)
    project.type("python main.py second")
    found = spans(project)
    run, child = "request > run order", "request > run order > run payer"
    assert {path for path, _ in found} == {
        "request",
        run,
        f"{run} > run order",
        *(f"{run} > node {id}" for id in ("read", "think", "each", "last")),
        f"{run} > node read > own",
        f"{run} > node think > chat remit:scripted",
        f"{run} > node think > execute_tool look",
        child,
        f"{child} > node pay",
        f"{child} > node pay > send till.pay",
        f"{child} > reconcile till.pay",
    }
    errors = sorted(
        (span["name"], span["attributes"]["error.type"]) for _, span in found if "error.type" in span["attributes"]
    )
    assert errors == [("node last", "NO"), ("node pay", "E_INTERRUPTED"), ("run order", "NO")]
    assert len({span["context"]["trace_id"] for _, span in found}) == 1
    assert [span["attributes"]["gen_ai.usage.input_tokens"] for path, span in found if "chat" in path] == [10, 10]
    assert "hush" not in "".join(project.lines("spans"))


def test_task_is_a_trace_and_the_gauges_read_the_ledger(project):
    project.write("app.py", APP)
    project.write(
        "main.py",
        """
        import json
        from app import *
        host.open_task("t", 1, plan=[stage("a"), stage("b")]).result()
        waits = Workflow("waits")
        waits.signal("go")
        host.start(waits).settled()
        with BlockingHost(worker=False) as other:
            other.start_many(mapping(payer(Till(), "nobody"), "queued"), [1, 2])
            (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
        print(json.dumps({
            " ".join([metric.name, *(v for k, v in point.attributes.items() if k != "remit.ledger")]):
                getattr(point, "value", None) or getattr(point, "count", 0)
            for metric in scope.metrics for point in metric.data.data_points
        }))
        """,
    )
    figures = json.loads(project.type("python main.py").stdout)
    assert (figures["remit.runs.queued queued"], figures["remit.runs.waiting signal"]) == (2, 1)
    assert (figures["remit.runs.waiting retry"], figures["remit.effects.unknown unknown"]) == (0, 0)
    assert figures["remit.commit.duration"] > 3
    paths = {json.loads(line)["name"]: json.loads(line) for line in project.lines("spans")}
    assert paths["run a"]["parent_id"] == paths["run b"]["parent_id"] == paths["task"]["context"]["span_id"]


def test_nothing_is_imported_when_it_is_off(bare_project):
    bare_project.write(
        "main.py",
        """
        import sys
        from families import leaf
        from remit.host import BlockingHost
        print(BlockingHost().start(leaf(), 1).result(), [name for name in sys.modules if "opentelemetry" in name])
        """,
    )
    assert bare_project.type("python main.py").stdout == "2 []\n"
