"""Families, signals, schedules, filters and files of rows, typed as a user would."""

import contextlib
import csv
import json
import os
import pty
import re
import subprocess
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import BaseModel, ConfigDict

from remit.engine import Workflow
from remit.host.care import prune
from remit.host.cli.each.rows import Rows
from remit.host.cli.each.starts import Batch
from support import REMIT, refused, sql, wait_until

APP = """
    import os, time
    from datetime import timedelta
    from remit.delivery import Adapter, NotApplied
    from remit.engine import Failure, Workflow

    class Pay(Adapter[int, int]):
        name, settle = "pay", 0

        def execute(self, request, key):
            with open("books", "a") as file:
                print(key, request, file=file)
            if request == int(os.environ.get("KILL", -1)):
                os.kill(os.getpid(), 9)
            return request

        def reconcile(self, request, key):
            return request if os.path.exists("books") and key in open("books").read() else NotApplied()

    item = Workflow("item", input=int)

    @item.node
    def work(requirement: int) -> int:
        print("a node's own chatter")
        while requirement == 7 and not os.path.exists("open"):
            time.sleep(0.01)
        if requirement == -1:
            raise Failure("NO", "=1+1")
        return 1 // (requirement != 0 or os.path.exists("mended")) * requirement

    batch = Workflow("batch", input=list[int])
    batch.map(item, id="each")(lambda requirement: requirement)
"""
PAYER = """
    payer = Workflow("payer", input=int)
    payer.effect(Pay(), id="pay")(lambda requirement: requirement)
"""
WAITER = """
    waiter = Workflow("waiter", input=float)
    waiter.sleep(lambda requirement: timedelta(seconds=requirement), id="nap")
    waiter.signal("paid", int, timeout=timedelta(days=1))
"""


@pytest.fixture
def shop(bare_project):
    bare_project.write("app.py", APP)
    bare_project.write("more.py", APP + PAYER + WAITER)
    return bare_project


def entries(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def numbers(project, *values):
    project.write("rows.jsonl", "".join(f"{value}\n" for value in values))


def test_run_picks_the_parent_and_a_family_reads_as_one(shop):
    done = shop.type("remit run app.py --input '[1, 0, 2]'", 3)
    parent, behind = re.search(r"Children: remit runs --parent (\w+)\n(?s:.*)Behind: run (\w+)", done.stdout).groups()
    assert ("[2 of 3 items]" in done.stdout, "work started" in done.stderr) == (True, False)
    assert [each["input"] for each in shop.json(f"remit runs --parent {parent[:6]}")] == [2, 0, 1]
    shown = shop.type(f"remit show {behind}").stdout
    assert f"child of {parent}" in shown
    assert shown.endswith(f"After a fix to the code: remit upgrade app.py {parent}\n")
    assert [each["id"] for each in shop.json("remit retry --status waiting --dry-run")] == [parent]
    shop.edit("app.py", "1 // (", "1 | (")
    assert "a child of `batch`" in shop.type("remit check app.py", 1).stdout
    assert shop.type("remit upgrade app.py --all").stdout.count("moved to") == 1


def test_map_that_refuses_an_item_points_to_no_children(shop):
    shop.edit("app.py", "input=list[int]", "input=list")
    shown = shop.type("""remit run app.py --input '[1, "x"]'""", 1).stdout
    assert ("item at index 1" in shown, "Children:" in shown) == (True, False)


def test_scheduled_runs_heading_names_its_schedule_once(shop):
    more = """
    from remit.engine import Schedule
    from remit.host import Host
    host = Host(schedules=[Schedule(item, "* * * * *", input=1, catch_up=True)])
    """
    shop.write("app.py", APP + more)
    shop.type("remit worker app.py --until-idle")
    sql(str(shop.folder / ".remit" / "ledger.db"), "UPDATE remit_schedules SET through_ms = through_ms - 60000")
    shop.type("remit worker app.py --until-idle")
    state = shop.json("remit runs")[0]
    assert "* * * * *" in state["lane"]
    assert shop.type(f"remit show {state['id']}").stdout.count("* * * * *") == 1


def test_signal_lane_and_fork(shop):
    shown = shop.type("remit run more.py:waiter --input 0 --lane a", 3).stdout
    first = re.search(r"lane a(?s:.*)Times out: .*\nNext: remit signal (\w+) paid --input JSON", shown)[1]
    second = shop.json("remit run more.py:waiter --input -1 --lane a", 3)
    assert (second["reason"], second["behind"]) == ("limit", first)
    shop.type(f"remit signal {first} paid -5 --key k")
    assert shop.json("remit run more.py:waiter --input 0")["result"] == -5
    fork = shop.json(f"remit fork {first} --at paid --key again")
    assert (fork["key"], fork["behind"], fork["nodes"][0]["status"]) == ("again", second["id"], "succeeded")
    assert [each["id"] for each in shop.json("remit runs --lane a --search aga")] == [fork["id"]]


def test_schedules_of_the_code_and_of_the_ledger(shop):
    more = """
    from remit.engine import Schedule
    from remit.host import Host
    host = Host(schedules=[Schedule(batch, "30 2 29 2 *", tz="Asia/Tokyo", input=[1])])
    """
    shop.write("app.py", APP + more)
    (planned,) = shop.json("remit schedules app.py")
    assert [time[4:] for time in planned["times"]] == ["-02-29T02:30:00+09:00"] * 3
    shop.type("remit worker app.py --until-idle")
    assert re.search(r"batch 30 2 29 2 \* Asia/Tokyo +\d+-02-29 02:30:00 JST", shop.type("remit schedules").stdout)


def test_filters_reach_only_the_runs_that_a_command_applies_to(shop):
    numbers(shop, 1, 0, -1)
    _, thrown, failed = (each["run_id"] for each in shop.json("remit run app.py:item --each rows.jsonl", 1))
    assert shop.json("remit cancel --dry-run", 2)["code"] == "E_INPUT"
    assert [each["id"] for each in shop.json("remit retry --workflow item")] == [thrown, failed]
    assert "Would cancel 2 runs." in shop.type("remit cancel --workflow item --dry-run").stdout
    assert [each["status"] for each in shop.json("remit pause --status queued")] == ["paused"] * 2


def test_one_refusal_does_not_stop_the_others(shop):
    parent = shop.json("remit run app.py --input '[0]'", 3)["id"]
    alone = shop.json("remit run app.py:item --input 1 --detach")["id"]
    assert [each["id"] for each in shop.json("remit pause --workflow batch")] == [parent]
    shop.type(f"remit pause {alone}")
    foreseen = shop.type("remit resume --workflow item --dry-run", 1).stdout
    assert re.search(r"E_OWNED: .*\nWould resume 1 run; 1 would refuse.\n$", foreseen)
    child, other = shop.json("remit resume --workflow item", 1)
    assert (child["code"], other["status"]) == ("E_OWNED", "queued")


def test_each_gives_results_in_order_and_drives_only_its_own_runs(shop):
    other = shop.json("remit run app.py:item --input 5 --detach")["id"]
    done = shop.type("remit run app.py:item --each -", 1, stdin="3\n\n0\n-1\n3\n")
    assert [(each["line"], each["status"], each["result"]) for each in entries(done)] == [
        (1, "succeeded", 3),
        (3, "waiting", None),
        (4, "failed", None),
        (5, "succeeded", 3),
    ]
    assert entries(done)[1]["next"] == f"remit retry {entries(done)[1]['run_id']}"
    numbers(shop, 3, 0, -1, 3)
    assert shop.type("remit run app.py:item --each rows.jsonl --out out.csv", 1).stdout == ""
    with (shop.folder / "out.csv").open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    assert [row["run_id"] for row in table] == [each["run_id"] for each in entries(done)]
    assert (table[0]["result"], table[2]["error_message"]) == ("3", "'=1+1")
    assert shop.json("remit run app.py:item --each rows.jsonl --new --detach")[0]["run_id"] != table[0]["run_id"]
    assert shop.json(f"remit show {other}")["status"] == "queued"


def test_each_after_a_kill_repeats_no_action_and_acts_again_only_if_told_to(project):
    project.write("app.py", APP + PAYER)
    numbers(project, *range(600))
    command = "remit run app.py:payer --each rows.jsonl --allow pay"
    project.env["KILL"] = "300"
    project.type(command, -9)
    del project.env["KILL"]
    assert [each["result"] for each in entries(project.type(command))] == list(range(600))
    assert sorted(int(line.split()[1]) for line in project.lines("books")) == list(range(600))
    assert "So would 599 more rows" in project.type(command, 2).stderr
    assert "round 2" in project.type("remit run app.py:payer --each rows.jsonl --detach --new").stderr


def test_edited_file_with_no_keys_does_not_act_again(shop):
    command = "remit run more.py:payer --each rows.jsonl --allow pay"
    numbers(shop, 1, 2)
    _, second = entries(shop.type(command))
    numbers(shop, 3, 2)
    assert f"Line 2 of rows.jsonl was run before, as run {second['run_id']}" in shop.type(command, 2).stderr
    numbers(shop, 3)
    shop.type(command)
    prune(timedelta(0), shop.folder / ".remit" / "ledger.db")
    assert "were run before" in shop.type(command, 2).stderr
    assert sorted(line.split()[1] for line in shop.lines("books")) == ["1", "2", "3"]


def test_each_gives_the_results_of_a_batch_that_a_worker_has_finished(shop):
    numbers(shop, 1, 2)
    started = shop.json("remit run app.py:item --each rows.jsonl --detach")
    shop.type("remit worker app.py --until-idle")
    again = shop.json("remit run app.py:item --each rows.jsonl")
    assert [(each["run_id"], each["result"]) for each in again] == [
        (started[0]["run_id"], 1),
        (started[1]["run_id"], 2),
    ]


def test_key_from_picks_up_an_edited_file_and_allow_moves_what_asked(shop):
    command = "remit run more.py:payer --each rows.csv --key-from id"
    shop.write("rows.csv", "id,input\na,1\nb,2\n")
    assert [each["reason"] for each in shop.json(command, 3)] == ["approval"] * 2
    shop.write("rows.csv", "id,input\nc,3\nb,2\na,1\n")
    assert [(each["key"], each["result"]) for each in shop.json(f"{command} --allow pay")] == [
        ("c", 3),
        ("b", 2),
        ("a", 1),
    ]
    shop.write("rows.csv", "id,input\nd,4\nb,5\n")
    assert "Line 3 of rows.csv: The key 'b'" in shop.type(command, 1).stderr
    prune(timedelta(0), shop.folder / ".remit" / "ledger.db")
    shop.write("rows.csv", "id,input\na,1\nd,4\n")
    pruned, new = shop.json(f"{command} --allow pay")
    assert (pruned["status"], pruned["error"]["code"], new["result"]) == ("succeeded", "E_PRUNED", 4)
    assert len(shop.lines("books")) == 4


def test_each_sees_sleepers_through_and_rests_behind_a_lane(shop):
    numbers(shop, 1.3, 0)
    assert [each["reason"] for each in shop.json("remit run more.py:waiter --each rows.jsonl", 3)] == ["signal"] * 2
    numbers(shop, 1, 0, 2)
    told = shop.json("remit run app.py:item --each rows.jsonl --lane a", 3)
    assert [each["reason"] for each in told] == [None, "recovery", "limit"]


def test_interrupted_batch_says_how_far_it_came(shop):
    numbers(shop, 1, 7)
    shop.edit(
        "app.py",
        "    while requirement == 7 and",
        '    requirement == 7 and open("there", "w")\n    while requirement == 7 and',
    )
    shop.edit("app.py", "batch = ", "from remit.host import Host\nhost = Host(grace=0)\nbatch = ")
    running = shop.spawn("remit run app.py:item --each rows.jsonl")
    wait_until((shop.folder / "there").exists)
    running.terminate()
    assert entries(shop.finish(running, 143))[1]["status"] != "succeeded"


@pytest.mark.parametrize(
    ("words", "shown"),
    [(["app.py", "--input", "[1, 7]"], b"1 of 2 items"), (["app.py:item", "--each", "rows.jsonl"], b"1 of 2 rows")],
)
def test_terminal_shows_progress(shop, words, shown):
    numbers(shop, 1, 7)
    ours, theirs = pty.openpty()
    places = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": theirs}
    with subprocess.Popen([REMIT, "run", *words], cwd=shop.folder, env=shop.env | {"TERM": "xterm"}, **places) as run:
        os.close(theirs)
        screen = b""
        while shown not in screen:
            screen += os.read(ours, 4096)
        shop.write("open", "")
        with contextlib.suppress(OSError):
            while os.read(ours, 4096):
                pass
    os.close(ours)
    assert run.returncode == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--each rows.jsonl", "Line 2 of rows.jsonl is refused"),
        ("--each rows.jsonl --out rows.jsonl", "would replace the rows"),
    ],
)
def test_bad_batch_starts_nothing(shop, options, words):
    numbers(shop, 1, '"x"')
    assert words in shop.type(f"remit run app.py:item {options}", 2).stderr
    assert not (shop.folder / ".remit").exists()


class Order(BaseModel):
    order_id: str
    cents: int
    note: str | None = "none"
    rate: Decimal | None = None
    due: date | None = None
    tags: list[str] = []
    size: Literal[1, 2] = 1


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")
    cents: int | None


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(data, name="in.csv", kind=Order, key_from=None, skipped=()):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        wf = Workflow("w", input=kind)
        wf.node(lambda: 1, id="one")
        batch = Batch(wf, Rows(name, None, wf.input.json_schema, key_from, skipped), key_from, 0, None)
        return [wf.input.decode(start.input.body) for start in batch._starts]

    return read


TABLE = 'order_id,cents,note\n007,1250,"Zoë, again"\nB,-3,\n'
LINES = '{"order_id": "007", "cents": 1250, "note": "Zoë, again"}\n{"order_id": "B", "cents": -3}\n'


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("in.csv", TABLE),
        ("in.txt", TABLE),
        ("in.csv", TABLE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("in.csv", TABLE.replace("\n", "\r")),
        ("in.csv", "\n" + TABLE.replace("\n", ",,\n") + ",,,,\n\n"),
        ("in.csv", "Order ID;Cents;NOTE\n007;1250;Zoë, again\nB;-3;"),
        ("in.csv", 'order_id, cents, note\n007, 1250, "Zoë, again"\nB, -3, \n'),
        ("in.csv", '"note","cents","order_id"\n"Zoë, again"," 1250 ","007"\n"","-3","B"\n'),
        ("in.tsv", "order_id\tcents\tnote\n007\t1250\tZoë, again\nB\t-3\t\n".encode("utf-16")),
        ("in.txt", LINES.strip()),
        ("in.jsonl", LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
    ],
    ids=range(11),
)
def test_rows_are_read_as_programs_save_them(read, name, data):
    assert read(data, name) == [Order(order_id="007", cents=1250, note="Zoë, again"), Order(order_id="B", cents=-3)]


def test_cells_follow_the_input_type(read):
    (order,) = read('order_id,cents,rate,due,tags,size,x\nA,1,1.250,2027-03-14,"[""a""]",2,?\n', skipped=["x"])
    assert (order.rate, order.due, order.tags, order.size) == (Decimal("1.250"), date(2027, 3, 14), ["a"], 2)
    assert read("a,b\n1,\n", kind=Any) == [{"a": "1", "b": ""}]
    assert read('input\n"[1, 2]"\n', kind=list[int]) == [[1, 2]]
    assert read("id,cents\nk,\n", kind=Closed, key_from="id") == [Closed(cents=None)]
    assert read('{"id": 1, "cents": 2}', "in.jsonl", Closed, "id") == [Closed(cents=2)]
    assert read("") == read("order_id,cents\n") == []


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ('order_id,cents\n"A\nB",1\nC,x\n', {}, "Line 4 of in.csv is refused: column `cents` is invalid"),
        ("order_id,cents\n,1\n", {}, "Line 2 of in.csv, column `order_id`, is empty"),
        ("order_id,cents\nA,1.000\n", {}, "column `cents`, has 1.000, which is ambiguous"),
        ("order_id;cents;rate\nA;1;1.250\n", {}, "column `rate`, has 1.250, which is ambiguous"),
        ("order_id,cents,due\nA,1,86400\n", {}, "not a date in ISO form"),
        ("order_id,cents,tags\nA,1,red\n", {}, "column `tags`, is not valid JSON"),
        ("order_id,cents\nA,1,250\n", {}, "Line 2 of in.csv has 3 cells"),
        ("order_id,cents,note\nA,1\n", {}, "Line 2 of in.csv has 2 cells"),
        ("order_id,cents,\nA,1,x\n", {}, "column 3, which has no name"),
        ('order_id,cents\n"A,1\nB,2\n', {}, "Line 2 of in.csv is not valid CSV"),
        ("order_id,cents,nte\nA,1,x\n", {}, "`nte`, which the input does not have"),
        ("order_id,cents,Cents\nA,1,2\n", {}, "`cents` twice"),
        ("order_id\nA\n", {}, "no column `cents`"),
        ("a,b\n1,2\na,b\n", {"kind": Any}, "Line 3 of in.csv repeats the header"),
        ("1\n2\n", {"kind": int}, "must name the columns: input"),
        (TABLE.encode("cp1252"), {}, "not UTF-8 text, at line 2"),
        ("order_id,cents\nA,1\nA,2\n", {"key_from": "order_id"}, "Line 3 of in.csv repeats the key 'A' of line 2"),
        (TABLE, {"key_from": "note"}, "Line 3 of in.csv has no key"),
        (TABLE, {"key_from": "id"}, "no column `id` for --key-from"),
        (LINES, {"name": "in.jsonl", "key_from": "note"}, "Line 2 of in.jsonl has no key"),
        (LINES + "{", {"name": "in.jsonl"}, "Line 3 of in.jsonl is not valid JSON"),
        ("[1, 2]", {"name": "in.json", "kind": Any}, "a JSON list"),
        ("x\n" * 100_001, {"name": "in.jsonl"}, "more than 100,000 rows"),
    ],
    ids=range(23),
)
def test_bad_row_is_named(read, data, options, words):
    with refused("E_INPUT", words):
        read(data, **options)
