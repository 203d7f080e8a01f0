"""A kill between any two steps costs nothing that was finished. And the command line, for agents."""

import json

import pytest

from desk import desk, lookup_tool, quoting
from remit.host.testing import Call, ScriptedModel, Submit

APP = """
    import os
    from pathlib import Path

    from remit.engine import Agent, Workflow, tool
    from remit.host import Host
    from remit.host.crashes import kill_at
    from remit.host.testing import Call, ScriptedModel, Submit

    def note(text):
        with Path("done").open("a") as file:
            print(text, file=file)

    @tool
    def look(at: str) -> str:
        note(at)
        return f"saw {at}\\x1b[2J"

    class Noting(ScriptedModel):
        async def request(self, messages, *rest):
            for reply, results in zip(messages[1::2], messages[2::2], strict=True):
                assert [call.tool_call_id for call in reply.tool_calls] == [r.tool_call_id for r in results.parts]
            note(f"request {len(messages) // 2 + 1}")
            return await super().request(messages, *rest)

    wf = Workflow("looker")

    @wf.agent(Agent("Look.", str, [look], may_ask=True, max_steps=3))
    def think() -> str:
        note("brief")
        return "Go."

    script = [[Call(look, at="a"), Call(look, at="b")], Call(look, at="c"), Submit("seen")]
    host = Host(workflows=[wf], model=Noting(script))
    if point := os.environ.get("KILL"):
        kill_at(host, point)
"""


def test_process_that_is_killed_after_every_step_repeats_none(project):
    project.write("app.py", APP)
    for point in "started", "replied", "called", "called", "replied", "called", "replied":
        project.env["KILL"] = f"after:agent.{point}"
        project.type("remit run app.py", status=-9)
    del project.env["KILL"]
    state = project.json("remit run app.py")
    assert (state["result"], state["usage"]["steps"], state["usage"]["calls"]) == ("seen", 3, 3)
    assert project.lines("done") == ["brief", "request 1", "a", "b", "request 2", "c", "request 3"]


@pytest.mark.parametrize("commit", range(1, 13))
@pytest.mark.parametrize("side", ["before", "after"])
async def test_crash_at_any_commit_repeats_at_most_the_step_in_flight(make_host, crash_at, side, commit):
    calls, looks = [], [Call("lookup", order=order) for order in ("A17", "B2")]
    model = ScriptedModel([looks, "Hmm.", Submit(quoting("a vase")), Submit(quoting("a spoon"))])
    wf, crash = desk(lookup_tool(calls, parallel=commit % 2)), crash_at(f"{side}:#{commit}")
    async with make_host(worker=False) as starter:
        starter.settings.probe = starter.opened.ledger.writer.probe = None
        run = await starter.start(wf)
    try:
        await make_host([wf], model=model)
    except Exception:
        assert crash.happened
    await crash
    run = await (await make_host([wf], model=model)).run(run.id)
    assert (await run.result())["because"][0]["text"] == "a spoon"
    usage = (await run.state()).usage
    assert (usage.steps, usage.calls, usage.corrections) == (4, 2, 2)
    in_flight = 2 if commit % 2 else side == "before"
    assert len(model.requests) + len(calls) <= 6 + in_flight


def test_commands_answer_top_up_and_show_an_agent(project):
    project.write("app.py", APP)
    project.edit("app.py", 'Call(look, at="c"),', 'Call("ask", question="Look at c?"), Call(look, at="c"),')
    asked = project.type("remit run app.py", status=3).stdout
    assert "Question: Look at c?" in asked
    command = asked.partition("Next: ")[2].strip()
    project.type(command.replace("TEXT", "'yes, do'"))
    assert project.json(command, status=1)["code"] == "E_STALE"
    state = project.json("remit run app.py", status=3)
    assert (state["reason"], project.json(f"remit top-up {state['id']} --steps 0", status=2)["code"]) == (
        "budget",
        "E_INPUT",
    )
    project.type(state["next"])
    shown = project.type("remit run app.py").stdout
    assert "Agent think: 4 steps, 3 tool calls, 0 corrections, 40 tokens in and 20 out" in shown
    told = project.type(f"remit show {state['id']} --conversation").stdout
    assert 'think step 2: result ask\n    {"answer": "yes, do"}' in told
    assert "\x1b" not in told
    messages = project.json(f"remit show {state['id']} --conversation")
    assert (messages[0]["content"], json.dumps(messages[-1]["content"])) == ("Go.", '{"value": "seen"}')
