"""Reading the board: views, walks through pages, totals, and what they cost."""

import asyncio
import re

from remit.engine.ledger.postgresql import PostgreSQL
from remit.engine.ledger.sqlite import SQLite
from remit.host.boards import board_totals
from remit.owner import Caller
from support import refused, sql


async def open_many(board, count, title="t"):
    return [task.id for task in await asyncio.gather(*(board.open(title) for _ in range(count)))]


def onward(paging, prefix=""):
    return {f"{prefix}cursor": paging.next_cursor, f"{prefix}page_token": paging.page_token}


def ids(rows):
    return [row.id for row in rows]


async def test_default_page_has_the_newest_unclosed_tasks_with_their_latest_fact(team):
    opened = await open_many(team.lead, 30)
    await team.lead.cancel(opened.pop())
    for text in "first", "second":
        await team.ann.fact(opened[-1], "fact", text)
    page = await team.bob.page()
    assert ids(page.tasks) == opened[:-26:-1]
    assert (page.tasks[0].latest_fact.statement, page.tasks[1].latest_fact) == ("second", None)
    rest = await team.bob.page(limit=100, **onward(page.pagination))
    assert (ids(rest.tasks), rest.pagination.has_more, rest.pagination.next_cursor) == (opened[3::-1], False, None)
    one, summary = await team.bob.page(task=opened[0]), await team.bob.page("summary")
    assert (ids(one.tasks), summary.tasks) == (opened[:1], [])
    assert page.totals == rest.totals == one.totals == summary.totals
    assert dict(page.totals).items() <= dict(await team.bob.stats()).items()
    assert (page.totals.open_tasks, page.totals.facts.total) == (29, 3)


async def test_rows_and_totals_are_of_one_moment_while_tasks_are_opened(team):
    async def write():
        for _ in range(30):
            await team.ann.open("t")

    writing = asyncio.create_task(write())
    while not writing.done():
        page = await team.lead.page(limit=100)
        assert page.totals.open_tasks == len(page.tasks)
    await writing


async def test_bad_queries_and_tokens_of_other_lists_are_refused(team):
    first, closed, _ = await open_many(team.lead, 3)
    await team.lead.cancel(closed)
    for _ in range(2):
        await team.ann.fact(closed, "blocker", "late")
    page = await team.lead.page(limit=1)
    tasks, late = onward(page.pagination), onward(page.late_pagination)
    bad = [{"limit": limit} for limit in (0, 101, "5", True, None)]
    bad += [{"view": view} for view in ("all", "facts", "handoffs", None)]
    bad += [tasks | {"cursor": cursor} for cursor in (None, -1, "3", tasks["cursor"] - 1)]
    bad += [tasks | {"page_token": token} for token in (None, "", 7, "1.1." + "0" * 16)]
    bad += [late, tasks | {"task": first}, tasks | {"view": "late_blockers"}, tasks | {"view": "summary"}]
    bad += [late | {"view": "late_blockers", "task": closed}, {"late_cursor": late["cursor"]}]
    for query in bad:
        with refused("E_INPUT"):
            await team.lead.page(**query)
    with refused("E_INPUT"):
        await team.stranger.page(**tasks)
    assert len((await team.lead.page("late_blockers", **late)).late_blockers) == 1


async def test_walk_ends_when_a_member_enters_or_leaves_and_at_nothing_else(team):
    opened = await open_many(team.lead, 5)
    await team.lead.cancel(opened[4])
    place = onward((await team.lead.page(limit=1)).pagination)
    await team.ann.claim(opened[0])
    await team.ann.submit(opened[0])
    await team.lead.cancel((await team.lead.open("newer")).id)
    await team.stranger.cancel((await team.stranger.open("elsewhere")).id)
    assert ids((await team.lead.page(**place)).tasks) == opened[2::-1]
    for change in team.lead.reject(opened[4], "again"), team.lead.cancel(opened[1]):
        place = onward((await team.lead.page(limit=1)).pagination)
        await change
        with refused("E_PAGE_CHANGED"):
            await team.lead.page(**place)


async def test_late_blockers_page_by_themselves(team):
    closed, other, unclosed = await team.task("accepted"), await team.task("accepted"), await team.task()
    await team.ann.fact(unclosed, "blocker", "open")
    await team.ann.fact(other, "blocker", "elsewhere")
    late = [(await team.ann.fact(closed, "blocker", "x" * 500)).id for _ in range(3)]
    page = await team.lead.page(limit=2)
    assert page.late_blockers[0].truncated_fields == ["statement"]
    await team.ann.fact(closed, "blocker", "newer")
    second = await team.lead.page(limit=1, **onward(page.late_pagination, "late_"))
    assert (ids(second.tasks), ids(second.late_blockers)) == ([unclosed], late[:1])

    of_one = await team.lead.page("late_blockers", closed, limit=2)
    assert (of_one.total, of_one.late_blockers[1].statement) == (4, "x" * 500)
    for change in team.lead.cancel(unclosed), team.lead.reject(other, "again"):
        place = onward((await team.lead.page("summary", limit=1)).late_pagination, "late_")
        await change
        with refused("E_PAGE_CHANGED"):
            await team.lead.page("summary", **place)
    assert ids((await team.lead.detail(closed, **onward(of_one.pagination, "late_"))).late_blockers) == late[1::-1]


async def test_page_fits_its_budget_marks_its_cuts_and_skips_no_row(team):
    name, text = "\1" * 256, "\0" * 5000
    board = team.host.board(Caller(name, name, lead=True))
    opened = await open_many(board, 24, text)
    await asyncio.gather(*(board.claim(id) for id in opened))
    await asyncio.gather(*(board.cancel(id) for id in opened[12:]))
    blockers = await asyncio.gather(*(board.fact(id, "blocker", text, "\1" * 4096) for id in opened))
    late = "late_blockers", "late_", ids(blockers[12:])
    for view, field, prefix, expected in ("tasks", "tasks", "", opened[:12]), ("tasks", *late), ("summary", *late):
        seen, place = [], {}
        while not seen or any(place.values()):
            page = await board.page(view, limit=100, **place)
            assert len(page.model_dump_json().encode()) <= 60_000
            assert page.budget_reduced or (view == "summary" and not page.late_pagination.has_more)
            seen += getattr(page, field)
            place = onward(getattr(page, f"{prefix}pagination"), prefix)
        assert ids(seen) == expected[::-1]
        assert len(getattr(page, field)) < len(seen)
        assert all(row.claimant == name and "title" in row.truncated_fields for row in seen)


async def test_detail_is_bounded_and_its_cursors_reach_the_rest(team):
    id = (await team.lead.open("t")).id
    facts = await asyncio.gather(*(team.ann.fact(id, "fact", f"{n} " * 200) for n in range(53)))
    handoffs = await asyncio.gather(*(team.ann.handoff(id, "bob", "yours") for _ in range(12)))
    task = await team.bob.detail(id)
    assert (task.facts, task.handoffs) == (facts[:2:-1], handoffs[:1:-1])
    rest = await team.bob.page("facts", id, cursor=task.facts_pagination.next_cursor)
    assert (rest.facts, rest.total, rest.pagination.has_more) == (facts[2::-1], 53, False)
    rest = await team.bob.page("handoffs", id, cursor=task.handoffs_pagination.next_cursor)
    assert (rest.handoffs, rest.total) == (handoffs[1::-1], 12)


async def test_stats_name_the_current_task_and_only_the_host_sees_every_scope(team):
    assert (await team.ann.stats()).current is None
    held, waiting, newest = await team.task("claimed"), await team.task("submitted"), await team.task()
    await team.stranger.open("elsewhere")
    stats = await team.ann.stats()
    assert (stats.current.id, stats.open_tasks, stats.facts.total) == (held, 3, 3)
    assert ((await team.bob.stats()).current.id, ids(await team.lead.waiting())) == (newest, [waiting])
    assert [(each.scope, each.open_tasks) for each in await board_totals(team.host)] == [("other", 1), ("s", 3)]


async def test_no_call_reads_through_its_scope(team, ledger, monkeypatch):
    kind = PostgreSQL if "://" in ledger else SQLite
    crowd = await open_many(team.lead, 300)
    await asyncio.gather(*(team.ann.fact(id, "fact", "x") for id in crowd))
    await asyncio.gather(*(team.lead.cancel(id) for id in crowd[10:]))
    if kind is PostgreSQL:
        sql(ledger, "ANALYZE remit_tasks, remit_facts")
    plans, query = {}, kind.query

    def explaining(self, statement, arguments=()):
        if statement.startswith(("SELECT", "UPDATE")) and "remit_" in statement:
            explain = "EXPLAIN" if kind is PostgreSQL else "EXPLAIN QUERY PLAN"
            plans[statement] = "\n".join(row[-1] for row in query(self, f"{explain} {statement}", arguments))
        return query(self, statement, arguments)

    monkeypatch.setattr(kind, "query", explaining)
    id = await team.task("claimed", verification={"command": "true", "files": ["code.txt"]})
    await team.ann.fact(id, "decision", "x", resolves=(await team.ann.fact(id, "blocker", "x")).id)
    await team.ann.verify(id, "true")
    await team.ann.submit(id)
    await team.lead.accept(id)
    for _ in range(2):
        await team.ann.fact(id, "blocker", "late")
    page = await team.lead.page(limit=1)
    await team.lead.page(**onward(page.pagination), **onward(page.late_pagination, "late_"))
    await team.lead.page("late_blockers", id, **onward((await team.lead.detail(id, limit=1)).late_pagination))
    await asyncio.gather(team.lead.page("facts", id), team.lead.page(task=id), team.lead.stats(), team.lead.waiting())
    await team.lead.reject(id, "again")

    assert len(plans) > 25
    used = set(re.findall(r"remit_\w+", "\n".join(plans.values())))
    assert {"remit_tasks_unclosed", "remit_tasks_moved", "remit_facts_late", "remit_facts_moved"} <= used
    for statement, plan in plans.items():
        assert not re.search(r"SCAN remit_\w+$|Seq Scan|rowid[<>]|FOR ORDER BY", plan, re.M), (statement, plan)
        assert not re.search(r"Backward using remit_(tasks|facts)_pkey", plan), (statement, plan)
        if "id + 0 < " in statement:
            assert re.search(r"<expr><\?|Index Cond: .*\(id \+ 0\) < ", plan), (statement, plan)
