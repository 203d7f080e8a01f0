"""An investigation concludes from evidence, and a document saves it."""

import hashlib
from pathlib import Path

import pytest
from shop_script import BUG, findings

from remit.host.scripted import Call, Submit
from support import refused

QUESTION = {"goal": "Why 94?", "repository": "shop"}
READ = Call("read_file", path="prices.py")


def outputs(state):
    return {node.id: node.output for node in state.nodes}


async def test_w2_v5_one_stage_concludes_from_a_separate_clone(yard):
    script = [READ, Call("git_log"), Submit(lambda seen: findings(seen) | {"looked_at": [{"evidence": seen[1]}]})]
    state = await yard.run("investigation", QUESTION, script)
    found = state.result
    assert (found["state"], found["commit"]) == ("concluded", yard.tip("main"))
    assert all([found["conclusion"], found["limits"], found["open_points"]])
    quote = found["facts"][0]["because"][0]
    assert quote["text"] == BUG
    assert found["sources"].pop(quote["evidence"]).startswith("read_file")
    assert [call.split()[0] for call in found["sources"].values()] == ["git_log"]
    clone = Path(outputs(state)["clone"]["clone"])
    assert (clone / ".git").is_dir()  # In a worktree it is a file.
    assert yard.left_over() == set()
    yard.git(f"--git-dir={clone}/.git", f"--work-tree={clone}", "checkout", ".")
    assert BUG in (clone / "prices.py").read_text()
    assert "worktree" not in state.model_dump_json().replace(str(yard.folder), "")


async def test_w3_cannot_be_confirmed_completes_it_but_only_with_evidence(yard):
    unsure = {"conclusion": "It cannot be confirmed.", "confirmed": False, "limits": ["No logs."]}
    cited = Submit(lambda seen: unsure | {"looked_at": [{"evidence": seen[0]}]})
    async with yard.host([READ, Submit(unsure), Submit(unsure | {"confirmed": True}), cited]) as host:
        state = await (await yard.open(host, QUESTION, "investigation")).settled()
        assert (state.status, state.result["confirmed"]) == ("accepted", False)
        first, second = await yard.corrections(await host.run(state.stages[0].run_id))
    assert "looked_at" in first
    assert "needs at least one fact" in second


async def test_w3_missing_material_asks_or_blocks(yard):
    async with yard.host([Call("ask", question="Which order?"), Call("declare_blocked", reason="No log.")]) as host:
        task = await yard.open(host, QUESTION, "investigation")
        state = await task.settled()
        assert state.reason == "input"
        await (await host.run(state.stages[0].run_id)).answer("I do not know")
        state = await task.settled()
    assert (state.reason, state.stages[0].failure.code) == ("blocked", "E_AGENT_BLOCKED")


async def test_w4_v7_document_reuses_the_investigation_and_is_read_back(yard):
    forged = {"investigation": {"conclusion": "forged"}, "path": "bugs/94.md"}
    linked = Submit(lambda seen: findings(seen) | {"limits": ["![x](http://x.test/a)\n# <b>"]})
    async with yard.host([READ, linked]) as host:
        state = await (await yard.open(host, QUESTION | forged, "investigation", "document")).settled()
    assert [stage.result["state"] for stage in state.stages] == ["concluded", "saved"]
    assert len(yard.briefs) == 2  # The two steps of the one investigation.
    data = Path(state.result["path"]).read_bytes()
    assert Path(state.result["path"]) == yard.folder / "documents" / "bugs" / "94.md"
    assert hashlib.sha256(data).hexdigest() == state.result["sha256"]
    assert BUG in data.decode()
    assert r"- !\[x\](http://x.test/a) \# \<b\>" in data.decode()


async def test_w4_document_stays_in_its_folder(yard):
    found = (await yard.run("investigation", QUESTION)).result
    async with yard.host() as host:
        for path in ("../a.md", "/tmp/a.md", ".git/a.md", "remit.toml"):
            with refused("E_INPUT", "relative path"):
                await yard.start(host, "document", {"investigation": found, "path": path})
    (yard.folder / "documents").mkdir()
    (yard.folder / "documents" / "out").symlink_to(yard.folder)
    state = await yard.run("document", {"investigation": found, "path": "out/a.md"})
    assert state.error.code == "E_REQUEST_REFUSED"
    assert not (yard.folder / "a.md").exists()


@pytest.mark.parametrize(("given", "words"), [({"repository": "shp"}, "`shop`"), ({"environment": "uat"}, "`uat3`")])
async def test_name_that_is_not_in_the_file_fails_with_the_nearest(yard, given, words):
    state = await yard.run("investigation", QUESTION | given)
    assert state.error.code == "NOT_CONFIGURED"
    assert f"Did you mean {words}?" in state.error.message


async def test_fork_past_the_clone_is_told_where_to_fork(yard):
    async with yard.host() as host:
        run = await yard.start(host, "investigation", QUESTION)
        await run.result()
        error = (await (await run.fork(at="findings")).settled()).error
    assert (error.code, "`clone`" in error.message) == ("CLONE_GONE", True)
