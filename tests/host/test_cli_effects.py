"""Approving, fencing and resolving from the command line."""

import os
import pty
import re
import subprocess

import pytest

from bank import Bank
from support import REMIT

APP = """
    import os
    from bank import Pay, Payment
    from remit.delivery import Ask, Deny, Effect
    from remit.engine import Workflow
    from remit.host import Host

    wf = Workflow("pay", input=Payment)
    wf.effect(Pay(os.environ["BANK"]), id="pay")(lambda requirement: requirement)

    tell = Workflow("tell", input=Effect)
    tell.node(lambda requirement: open("told", "a").write(requirement["id"] + "\\n"), id="note")

    host = Host(workflows=[wf], on_ask=tell, authorize=lambda e: Deny() if e.request.cents > 99 else Ask("over 4"))
"""
RUN = """remit run app.py --input '{"cents": 5, "to": "a\\u200bn\\u3164n\\ufe0e"}'"""


@pytest.fixture
def bank():
    with Bank() as bank:
        yield bank


@pytest.fixture
def desk(bare_project, bank):
    bare_project.write("app.py", APP)
    bare_project.env["BANK"] = bank.url
    return bare_project


def test_run_exits_3_with_the_request_and_the_command_that_approves_it(desk, bank):
    shown = desk.type(RUN, 3).stdout
    listed = desk.type("remit effects --state asking").stdout
    for text in shown, listed:
        assert f"Target    {bank.url}\n" in text
        assert 'Request   {"cents": 5, "to": "a\\u200bn\\u3164n\\ufe0e"}\n' in text
        assert "Asks      over 4\n" in text
    command = re.search("^Next: (remit approve (.*))", shown, re.M)
    assert (desk.lines("told"), bank.posts) == ([command[2]], 0)
    desk.type(re.search("^Next: (.*)", desk.type(f"{command[1]} --by maria").stdout, re.M)[1])
    effect = desk.json(f"remit effects {command[2][:6]}")
    assert (effect["state"], effect["approved_by"], bank.paid) == ("applied", "maria", [5])


@pytest.mark.parametrize(("answer", "status", "paid"), [(b"y\n", 0, [5]), (b"\n", 3, [])])
def test_run_on_a_terminal_offers_to_approve_in_place(desk, bank, answer, status, paid):
    ours, theirs = pty.openpty()
    command = [REMIT, "run", "app.py", "--input", '{"cents": 5}']
    with subprocess.Popen(
        command, cwd=desk.folder, env=desk.env, stdin=theirs, stdout=subprocess.PIPE, stderr=theirs
    ) as run:
        screen = b""
        while b"Approve it?" not in screen:
            screen += os.read(ours, 4096)
        assert b'"cents": 5' in screen
        os.write(ours, answer)
        run.communicate()
    os.close(ours)
    os.close(theirs)
    assert (run.returncode, bank.paid) == (status, paid)


def test_allow_covers_what_would_ask_even_if_it_has_asked_but_not_what_is_denied(desk, bank):
    desk.type(RUN, 3)
    desk.type(f"{RUN} --allow other --allow 'bank.*'")
    assert desk.json("""remit run app.py --input '{"cents": 100}' --allow '*'""", 1)["error"]["code"] == "E_DENIED"
    assert bank.paid == [5]


def test_deny_revoke_and_fence(desk, bank):
    first, second, third = (desk.json(f"{RUN} --key {key}", 3)["effect_id"] for key in "abc")
    assert desk.json(f"remit deny {first} --reason 'not ours'")["error"]["message"].endswith(": not ours")
    for id in second, third:
        desk.type(f"remit approve {id}")
    assert desk.json(f"remit deny {second}", 1)["code"] == "E_STATUS"
    assert desk.json(f"remit revoke {second}")["state"] == "denied"
    desk.type("remit fence --reason incident")
    state = desk.json(f"{RUN} --key c", 3)
    assert (state["reason"], desk.json("remit fence --list")[0]["reason"], bank.posts) == ("fence", "incident", 0)
    desk.type(state["next"])
    desk.type(f"{RUN} --key c")
    assert bank.paid == [5]


def test_finding_about_an_earlier_send_does_not_repeat_a_later_one(desk, bank):
    desk.edit("app.py", '"BANK"])', '"BANK"], reconcile=None)')
    bank.script = ["lose request", "lose answer"]
    printed = desk.json(f"{RUN} --allow '*'", 3)["next"]
    desk.type(f"{printed} --not-applied")
    assert desk.json(f"{RUN} --allow '*'", 3)["reason"] == "outcome"
    assert desk.json(f"{printed} --not-applied", 1)["code"] == "E_STALE"
    assert len(bank.paid) == 1


def test_unknown_outcome_is_resolved_by_hand_or_reconciled_with_mended_code(desk, bank):
    desk.edit("app.py", '"BANK"])', '"BANK"], reconcile=None)')
    bank.script = ["lose answer", "lose request", "lose answer"]
    applied, lost, found = (desk.json(f"{RUN} --key {key} --allow '*'", 3) for key in "abc")
    asked = desk.type(applied["next"], 2).stderr
    assert bank.books[0]["key"] in asked
    assert "--not-applied" in asked
    assert "'number' is a required" in desk.type(f"{applied['next']} --receipt '{{}}'", 2).stderr
    assert "is succeeded" in desk.type(f"""{applied["next"]} --receipt '{{"number": 1}}'""").stdout
    assert "is failed" in desk.type(f"{lost['next']} --failed").stdout
    assert f"effect {found['effect_id']} unsettled" in desk.type("remit check app.py").stdout
    desk.edit("app.py", ", reconcile=None", "")
    assert desk.json(f"remit reconcile {found['effect_id']} app.py")["receipt"] == {"number": 2}
    assert bank.posts == 3
