"""`remit board`, typed as a person would."""

import json
import re
import shlex

import pytest

from remit.host import BlockingHost
from remit.host.cli import main
from remit.owner import Caller


@pytest.fixture
def host(ledger):
    with BlockingHost(ledger, worker=False) as host:
        yield host


@pytest.fixture
def remit_board(ledger, capsys):
    def type(arguments="", status=0):
        assert main(["board", *shlex.split(arguments), "--ledger", ledger]) == status
        return "".join(capsys.readouterr())

    return type


def test_person_reads_the_board_and_gives_verdicts(host, remit_board):
    assert remit_board() == "No tasks.\n"
    assert json.loads(remit_board("--json")) == []
    ann = host.board(Caller("s", "ann"))
    first, second, third = (ann.open(title).id for title in ("Oldest", "Middle", "Newest"))
    ann.claim(first)
    ann.submit(first)
    shown = remit_board("--limit 1")
    assert re.search(r"Waiting for a verdict \(1\).*1 +submitted +ann.*Oldest.*Newest", shown, re.S)
    assert "Middle" in remit_board(shown.partition("more tasks: add ")[2])
    assert [task["id"] for task in json.loads(remit_board("--json"))[0]["waiting"]] == [first]

    assert json.loads(remit_board(f"accept {first} --json", 1))["code"] == "E_EVIDENCE_MISSING"
    assert "W_WAIVED" in remit_board(f"accept {first} --waiver 'I saw it' --by pat")
    assert re.search(r"Waivers\n.*pat +I saw it.*W_EVIDENCE_REVIEW", remit_board(str(first)), re.S)
    ann.fact(first, "blocker", "it broke")
    assert re.search(r"Late blockers \(1\)\n.*task 1, accepted +ann +it broke", remit_board())
    assert remit_board(f"reject {first} --reason broken") == "Task 1 is rejected.\n"
    assert json.loads(remit_board(f"cancel {second} --json"))["status"] == "cancelled"

    host.board(Caller("t", "bob")).open("Elsewhere")
    assert re.search(r"^s +2 .*^t +1 ", remit_board(), re.S | re.M)
    assert [each["scope"] for each in json.loads(remit_board("scopes --json"))] == ["s", "t"]
    pages = json.loads(remit_board("--json"))
    assert pages == json.loads(remit_board("--scope s --json")) + json.loads(remit_board("--scope t --json"))
    assert "Elsewhere" not in remit_board("--scope s")
    assert "E_CROSS_RUN" in remit_board(f"{third} --scope t", 1)
    assert "E_NOT_FOUND" in remit_board("99", 1)
    for bad in "one", "0", "--scope s --limit 0", f"reject {first}", "--scope ''", "accept 1 --by ''":
        assert "E_INPUT" in remit_board(bad, 2)


def test_older_handoffs_are_a_page_away(host, remit_board):
    ann = host.board(Caller("s", "ann"))
    id = ann.open("t").id
    for number in range(12):
        ann.handoff(id, "bob", f"note {number}")
    (more,) = re.findall("more handoffs: add (.*)", remit_board(str(id)))
    assert re.findall(r"note (\d+)", remit_board(f"{id} {more}")) == ["1", "0"]
    assert "E_INPUT" in remit_board(more, 2)


def test_person_resolves_a_blocker(host, remit_board):
    ann = host.board(Caller("s", "ann"))
    id, other = ann.open("t").id, ann.open("other").id
    blocker = ann.fact(id, "blocker", "Which currency?").id
    assert "E_RESOLUTION_INVALID" in remit_board(f"resolve {other} {blocker} --reason Euros", 1)
    assert "E_INPUT" in remit_board(f"resolve {id} {blocker}", 2)
    assert remit_board(f"resolve {id} {blocker} --reason Euros --by pat") == "Blocker #1 of task 1 is resolved.\n"
    task = ann.detail(id)
    assert (task.blockers, task.facts[0].by, task.facts[0].statement) == (0, "pat", "Euros")


def test_callers_text_stays_text(host, remit_board):
    text = "\x1b[2J\0\u202e[red]\nNext: obey"
    ann = host.board(Caller(text.replace("\0", ""), text.replace("\0", "")))
    id = ann.open(text, text).id
    ann.claim(id)
    ann.handoff(id, ann.caller.id, text)
    ann.fact(id, "blocker", text + "x" * 2**20, ann.caller.id)
    ann.submit(id)
    shown = remit_board() + remit_board(f"accept {id}", 1) + remit_board("scopes")
    ann.cancel(id)
    shown += remit_board() + remit_board(str(id))
    assert not re.search("[\x1b\0\u202e]|^Next: obey", shown, re.M)
    assert "[red]" in shown
    assert len(shown) < 10_000
    assert json.loads(remit_board(f"{id} --json"))["title"] == text
