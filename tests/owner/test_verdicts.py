"""Who may do what to a task, and what a verdict needs."""

import asyncio
import random
import sqlite3

import pytest

from remit.engine import RemitError
from remit.engine.ledger import sqlite
from remit.host import BlockingHost, Host
from remit.host.boards import board_totals
from remit.owner import Caller
from support import refused, sql

ACTIONS = {
    "claim": lambda team, id: team.ann.claim(id),
    "fact": lambda team, id: team.bob.fact(id, "fact", "seen"),
    "blocker": lambda team, id: team.bob.fact(id, "blocker", "stuck"),
    "submit": lambda team, id: team.ann.submit(id),
    "accept": lambda team, id: team.lead.accept(id),
    "reject": lambda team, id: team.lead.reject(id, "no"),
    "cancel": lambda team, id: team.lead.cancel(id),
}
CLOSED = "E_TERMINAL E_TERMINAL {0} E_TERMINAL E_TERMINAL rejected E_TERMINAL"
TABLE = {
    "open": "claimed open open submitted E_STATUS E_STATUS cancelled",
    "claimed": "claimed claimed claimed submitted E_STATUS E_STATUS cancelled",
    "submitted": "E_STATUS submitted submitted submitted accepted rejected cancelled",
    "rejected": "claimed rejected rejected E_STATUS E_STATUS E_STATUS cancelled",
    "accepted": CLOSED.format("accepted"),
    "cancelled": CLOSED.format("cancelled"),
}


async def test_every_cell_of_the_table_holds_and_a_refusal_changes_nothing(team):
    for status, row in TABLE.items():
        for (name, act), expected in zip(ACTIONS.items(), row.split(), strict=True):
            id = await team.task(status)
            before = await team.lead.detail(id), await team.lead.stats()
            if expected.startswith("E_"):
                with refused(expected):
                    await act(team, id)
                assert (await team.lead.detail(id), await team.lead.stats()) == before
            else:
                await act(team, id)
                assert (await team.lead.detail(id)).status == expected, (status, name)


async def test_closed_outranks_a_conflict_and_points_to_reject(team):
    id = await team.task("accepted")
    for call in team.bob.claim, team.bob.submit, team.bob.cancel, lambda id: team.bob.handoff(id, "ann", "yours"):
        with refused("E_TERMINAL", "`reject`"):
            await call(id)


async def test_write_that_fails_halfway_leaves_nothing(team, ledger):
    id = await team.task("rejected")
    before = await team.lead.detail(id), await team.lead.stats()
    sql(ledger, "ALTER TABLE remit_handoffs RENAME TO away")
    with pytest.raises(Exception, match="remit_handoffs"):
        await team.lead.claim(id, to="bob")
    sql(ledger, "ALTER TABLE away RENAME TO remit_handoffs")
    assert (await team.lead.detail(id), await team.lead.stats()) == before


async def test_another_scopes_task_is_refused_on_every_call_and_unlike_a_missing_one(team):
    board = team.stranger
    calls = [board.claim, board.submit, board.accept, board.cancel, board.detail]
    calls += [lambda id: board.fact(id, "blocker", "x"), lambda id: board.reject(id, "x")]
    calls += [lambda id: board.handoff(id, "x", "x"), lambda id: board.verify(id, "true")]
    views = "tasks", "summary", "facts", "handoffs", "late_blockers"
    calls += [lambda id, view=view: board.page(view, id) for view in views]
    id = await team.task("submitted")
    for call in calls:
        with refused("E_CROSS_RUN"):
            await call(id)
        with refused("E_NOT_FOUND"):
            await call(2**63 - 1)
    assert (await board.page()).tasks == []


def test_descendants_share_their_roots_scope_and_bad_ancestry_is_refused():
    parents = {"root": None, "child": "root", "lead": "child", "lost": "gone", "a": "b", "b": "a"}
    assert Caller.in_tree("root", parents) == Caller("root", "root", lead=True)
    assert Caller.in_tree("lead", parents) == Caller("root", "lead")
    with refused("E_BROKEN_CHAIN"):
        Caller.in_tree("lost", parents)
    with refused("E_CYCLE"):
        Caller.in_tree("a", parents)
    for make in lambda: Host().board(None), lambda: Caller("s", " "), lambda: Caller(None, "ann"):
        with refused("E_NO_AGENT"):
            make()
    with refused("E_INPUT"):
        Caller("s", "ann", lead="false")


async def test_ids_compare_exactly_and_only_the_lead_gives_verdicts(team):
    id = await team.task("submitted")
    for name in "lead", " ann", "Ann":
        board = team.host.board(Caller("s", name))
        for verdict in board.accept, lambda id, board=board: board.reject(id, "no"):
            with refused("E_NOT_LEAD"):
                await verdict(id)
        for call in board.claim, board.submit, board.cancel:
            with refused("E_TASK_CONFLICT", "'ann'"):
                await call(id)
        assert (await board.fact(id, "fact", "seen")).by == name
    with refused("E_NOT_LEAD"):
        await team.ann.accept(id)
    with refused("E_CROSS_RUN"):
        await team.host.board(Caller("s ", "ann")).detail(id)


async def test_lead_may_submit_or_cancel_for_a_claimant_in_its_own_name(team):
    id = await team.task("claimed")
    await team.lead.submit(id, "for Ann")
    assert (await team.lead.cancel(id)).claimant == "ann"
    assert [fact.by for fact in (await team.ann.detail(id)).facts] == ["boss", "boss", "ann"]
    assert (await team.ann.cancel(await team.task("claimed"))).status == "cancelled"
    with refused("E_TASK_CONFLICT"):
        await team.bob.cancel(await team.task())


async def test_only_the_lead_reassigns_and_only_a_rejected_task(team):
    for status in "claimed", "submitted":
        with refused("E_TASK_CONFLICT"):
            await team.lead.claim(await team.task(status), to="bob")
    with refused("E_NOT_LEAD"):
        await team.ann.claim(await team.task(), to="bob")
    id = await team.task("rejected")
    for board, to in (team.bob, None), (team.ann, "bob"), (team.bob, "ann"):
        with refused("E_TASK_CONFLICT"):
            await board.claim(id, to)
    before = await team.lead.detail(id)
    assert (await team.lead.claim(id, to="bob")).claimant == "bob"
    assert (await team.lead.claim(id, to="bob")).already
    after = await team.lead.detail(id)
    assert (after.fact_count - before.fact_count, after.facts[0].kind, after.facts[0].by) == (1, "decision", "boss")
    assert [(each.claimant, each.to, each.by) for each in after.handoffs] == [("ann", "bob", "boss")]
    for call in team.ann.claim, team.ann.submit, team.ann.cancel:
        with refused("E_TASK_CONFLICT"):
            await call(id)
    await team.bob.handoff(id, "ann", "back to you")
    assert (await team.lead.detail(id)).claimant == "bob"


async def test_repeats_write_nothing_and_only_a_real_submission_moves_its_time(team):
    id, clock = await team.task("claimed"), team.host.settings.clock

    async def repeat(call):
        clock.ahead_ms += 1000
        before = await team.lead.detail(id)
        assert (await call()).already
        assert await team.lead.detail(id) == before

    await repeat(lambda: team.ann.claim(id))
    first = (await team.ann.submit(id)).submitted_at
    await repeat(lambda: team.ann.submit(id, "again"))
    await team.bob.fact(id, "fact", "more")
    await team.lead.reject(id, "no")
    assert (await team.ann.claim(id)).submitted_at == first
    assert (await team.ann.submit(id)).submitted_at > first


async def test_bad_arguments_are_refused(team):
    id = await team.task("submitted")
    bad_facts = [{"kind": "note"}, {"confidence": "confirmed"}, {"confidence": "CONFIRMED"}, {"evidence_line": 3}]
    bad_facts += [{"confidence": "CONFIRMED", "evidence_path": " "}, {"evidence_path": "a\0"}, {"resolves": "1"}]
    bad_facts += [{"statement": text} for text in (" ", None, b"x", "\ud800", "x" * (4 * 2**20 + 1))]
    bad_facts += [{"task": task} for task in (True, "1", 0, 2**63, 1.0)]
    for bad in bad_facts:
        with refused("E_INPUT"):
            await team.bob.fact(**{"task": id, "kind": "fact", "statement": "x"} | bad)
    lead = team.lead
    for call in lead.open(""), lead.reject(id, " "), lead.accept(id, waiver=""), lead.claim(id, ""), lead.submit(id, 5):
        with refused("E_INPUT"):
            await call


async def test_any_text_is_kept_exactly(team):
    for text in " 事实 ثابت 👩‍💻 ", "a\0b", "\x1b[2J\u202e", "'); $1 %s ?", "界" * 2**20:
        id = (await team.lead.open(text, note=text)).id
        await team.ann.fact(id, "fact", text)
        await team.ann.handoff(id, "bob", text)
        task = await team.bob.detail(id)
        assert {task.title, task.note, task.facts[0].statement, task.handoffs[0].note} == {text}
        assert (await team.bob.page()).tasks[0].latest_fact.statement.removesuffix("…") == text[:160]


async def test_longest_names_fit(team):
    scope, name = ("".join(map(chr, random.Random(seed).sample(range(0x20000, 0x100000), 256))) for seed in (1, 2))
    board = team.host.board(Caller(scope, name))
    assert (await board.claim((await board.open("t")).id)).claimant == name
    with refused("E_INPUT", "256"):
        Caller(scope, f"{name}x")


async def test_only_an_unrefuted_decision_on_the_same_task_resolves_a_blocker(team):
    id, other = await team.task("claimed"), await team.task()
    first, second = [(await team.bob.fact(id, "blocker", text)).id for text in ("no key", "no disk")]
    plain = (await team.bob.fact(id, "fact", "x")).id
    invalid = [(id, "fact", "PLAUSIBLE", first), (id, "decision", "REFUTED", first)]
    invalid += [(task, "decision", "PLAUSIBLE", fact) for task, fact in ((other, first), (id, plain), (id, 999))]
    for task, kind, confidence, resolves in invalid:
        with refused("E_RESOLUTION_INVALID"):
            await team.ann.fact(task, kind, "x", confidence=confidence, resolves=resolves)
    assert [each.code for each in (await team.ann.submit(id)).warnings] == ["W_BLOCKERS_OPEN"]
    for waiver in None, "trust me":
        with refused("E_BLOCKERS_OPEN", f"#{first} 'no key'", f"#{second} 'no disk'"):
            await team.lead.accept(id, waiver=waiver)
    for blocker in first, first, second:
        await team.ann.fact(id, "decision", "mended", resolves=blocker)
    assert (await team.lead.accept(id)).resolved_blockers == 2


async def test_accepting_needs_evidence_and_the_boards_own_records_are_none(team):
    id = (await team.ann.open("t")).id
    await team.ann.fact(id, "decision", "go on")
    await team.ann.fact(id, "artifact", "wrong", "a.txt", confidence="REFUTED")
    assert [each.code for each in (await team.ann.submit(id, "done")).warnings] == ["W_UNCLAIMED"]
    await team.lead.reject(id, "show me")
    await team.ann.claim(id)
    await team.ann.submit(id, "really")
    with refused("E_EVIDENCE_MISSING"):
        await team.lead.accept(id)
    bare = await team.ann.fact(id, "fact", "it works")
    accepted = await team.lead.accept(id)
    assert (accepted.evidence_basis.fact_ids, accepted.execution_verified) == ([bare.id], False)
    assert [each.code for each in accepted.warnings] == ["W_NO_EVIDENCE_PATH"]
    verdict = (await team.lead.detail(id)).facts[0]
    assert (verdict.kind, verdict.confidence, verdict.evidence_path) == ("decision", "PLAUSIBLE", None)
    assert f"#{bare.id}" in verdict.statement

    await team.lead.reject(id, "with a path")
    pointed = await team.bob.fact(id, "decision", "see the log", "log.txt", 3, "CONFIRMED")
    await team.ann.claim(id)
    await team.ann.submit(id)
    accepted = await team.lead.accept(id)
    assert (accepted.evidence_basis.fact_ids, accepted.warnings) == ([bare.id, pointed.id], [])
    assert (await team.lead.detail(id)).warnings == []


async def test_waiver_is_on_record_and_the_task_stays_marked_for_review(team):
    id = (await team.ann.open("t")).id
    await team.ann.submit(id)
    with refused("E_CROSS_RUN"):
        await team.stranger.accept(id, waiver="a phone call")
    accepted = await team.lead.accept(id, waiver="a phone call")
    assert accepted.waiver.at == (await team.ann.detail(id)).facts[0].at
    assert (accepted.waiver.reason, accepted.waiver.by) == ("a phone call", "boss")
    assert [each.code for each in accepted.warnings] == ["W_WAIVED"]
    task = await team.ann.detail(id)
    assert (task.status, task.waivers, task.warnings[0].code) == ("accepted", [accepted.waiver], "W_EVIDENCE_REVIEW")


async def test_late_blocker_shows_until_the_lead_reopens_the_task(team):
    id, cancelled = await team.task("accepted"), await team.task()
    left = await team.bob.fact(cancelled, "blocker", "left behind")
    await team.lead.cancel(cancelled)
    late = await team.bob.fact(id, "blocker", "it broke")
    assert (left.late, late.late) == (False, True)
    page = await team.ann.page()
    assert page.tasks == []
    assert [(each.id, each.status) for each in page.late_blockers] == [(late.id, "accepted"), (left.id, "cancelled")]
    assert (page.totals.blockers_late, page.totals.blockers_open, page.totals.late_blocked_tasks) == (2, 0, 2)
    assert [each.id for each in (await team.ann.detail(id)).late_blockers] == [late.id]

    reopened = await team.lead.reject(id, "look again")
    assert (reopened.reopened, reopened.previous_status) == (True, "accepted")
    assert ([each.id for each in reopened.late_blockers], reopened.blockers) == ([late.id], 1)
    stats = await team.ann.stats()
    assert (stats.blockers_late, stats.blockers_open, stats.late_blocked_tasks) == (1, 1, 1)
    plain = await team.lead.reject(await team.task("submitted"), "no")
    assert (plain.reopened, plain.previous_status, plain.blockers) == (False, None, 0)


async def test_rows_of_another_scope_are_hidden_counted_apart_and_bar_acceptance(team, ledger):
    id, closed = await team.task("submitted"), await team.task("accepted")
    await team.ann.handoff(id, "bob", "secret")
    strays = await team.ann.fact(id, "fact", "secret"), await team.ann.fact(closed, "blocker", "secret")
    sql(ledger, f"UPDATE remit_facts SET scope = 'other' WHERE id IN {tuple(each.id for each in strays)}")
    sql(ledger, "UPDATE remit_handoffs SET scope = 'other'")
    task = await team.lead.detail(id)
    for seen in task, await team.lead.page(), await team.lead.page("facts", id), await team.stranger.page():
        assert "secret" not in seen.model_dump_json()
    assert (task.scope_integrity, task.counts.total) == ({"facts": 1, "handoffs": 1}, 1)
    assert (await board_totals(team.host))[0].scope_integrity == {"facts": 2, "handoffs": 1}
    for waiver in None, "never mind":
        with refused("E_STORE_INTEGRITY"):
            await team.lead.accept(id, waiver=waiver)


async def test_lock_that_cannot_be_had_is_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT_SECONDS", 0.05)
    async with Host(tmp_path / "ledger.db", create=True, worker=False) as host:
        board, holder = host.board(Caller("s", "ann")), sqlite3.connect(tmp_path / "ledger.db")
        holder.execute("BEGIN IMMEDIATE")
        with refused("E_STORE_BUSY"):
            await board.open("t")
        holder.close()
        assert (await board.stats()).open_tasks == 0


def test_absent_ledger_is_a_logged_refusal_until_a_task_is_opened(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    with BlockingHost(worker=False) as host:
        board = host.board(Caller("s", "ann"))
        with refused("E_NO_LEDGER"):
            board.page()
        assert "the task board is unavailable" in caplog.text
        assert board.claim(board.open("t").id).status == "claimed"


async def test_refusal_does_not_fail_its_neighbours_in_a_commit(team):
    id = await team.task()
    boards = [team.host.board(Caller("s", f"w{n}")) for n in range(20)]
    calls = [call for board in boards for call in (board.claim(id), board.fact(id, "fact", "here"))]
    answers = await asyncio.gather(*calls, return_exceptions=True)
    assert [each.code for each in answers if isinstance(each, RemitError)] == ["E_TASK_CONFLICT"] * 19
    assert (await team.lead.stats()).facts.total == 21


async def test_id_too_long_to_print_is_bad_input(team):
    with refused("E_INPUT"):
        await team.ann.claim(10**5000)


async def test_notes_and_verdicts_are_plausible_decisions_with_no_path(team):
    id = (await team.ann.open("t")).id
    await team.ann.submit(id, "done")
    await team.lead.reject(id, "show me")
    await team.lead.cancel(id)
    facts = (await team.lead.detail(id)).facts
    assert [(each.kind, each.confidence, each.evidence_path) for each in facts] == [("decision", "PLAUSIBLE", None)] * 3


async def test_artifact_needs_no_path_to_be_evidence_and_a_blocker_needs_one(team):
    id = (await team.ann.open("t")).id
    artifact = await team.ann.fact(id, "artifact", "made it")
    bare, pointed = [await team.ann.fact(id, "blocker", "stuck", path) for path in (None, "log.txt")]
    for blocker in bare, pointed:
        await team.ann.fact(id, "decision", "mended", resolves=blocker.id)
    await team.ann.submit(id)
    assert (await team.lead.accept(id)).evidence_basis.fact_ids == [artifact.id, pointed.id]
