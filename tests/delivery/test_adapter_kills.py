"""A worker is really killed on each side of a stock adapter's send, and the action happens once."""

import runpy
import signal
from pathlib import Path

import pytest

Bank = runpy.run_path(str(Path(__file__).with_name("adapter_bank.py")))["Bank"]

APP = """
    import asyncio, sys
    from remit.delivery import allow
    from remit.delivery.adapters import *
    from remit.engine import Retry, Workflow
    from remit.host import Host
    from remit.host.crashes import kill_at

    class Noted(FileWrite):
        def execute(self, request, key):
            with open("writes", "a") as file:
                print(key, file=file)
            return super().execute(request, key)

    http = Http(sys.argv[1], lookup="payments/{key}", settle=0)
    do = ["sh", "-c", 'echo "$REMIT_KEY" >> commands']
    probe = ["sh", "-c", 'grep -x "$REMIT_KEY" commands || exit 210']
    wf, retry = Workflow("stock"), Retry(delay=0)

    @wf.effect(Noted("out"), retry=retry)
    def write():
        return FileText(path="a/b", text="text")

    @wf.effect(http, retry=retry)
    def pay():
        return HttpRequest(path="payments", body={"cents": 1})

    @wf.effect(Command(do, probe, settle=0), retry=retry)
    def command():
        return {}

    @wf.effect(Batch(http), retry=retry)
    def pay_all():
        return [HttpRequest(path="payments", body={"cents": cents}) for cents in (2, 3)]

    async def main():
        host = Host(workflows=[wf], authorize=allow("*"))
        if node := "".join(sys.argv[3:]):
            kill_at(host, sys.argv[2])
            strike, kind = host.settings.probe, sys.argv[2].partition(":")[2]

            def probe(moment, tx):
                if any((event.kind, event.node) == (kind, node) for event in tx.events):
                    strike(moment, tx)

            host.settings.probe = probe
        async with host:
            print((await (await host.start(wf, key="k")).result()).complete)

    asyncio.run(main())
"""


ORPHAN = """
    from remit.delivery.adapters import Command
    from remit.engine import Retry, Workflow

    # The first `do` kills its worker, and would then act late if nothing ended it.
    do = "test -e orphan || { echo $$ > orphan; kill -9 $PPID; sleep 60; }; echo done >> commands"
    probe = 'grep -qs "^State:.[^Z]" /proc/$(cat orphan)/status && touch overlap; cat commands || exit 210'
    wf = Workflow("orphan")
    wf.effect(Command(["sh", "-c", do], ["sh", "-c", probe], settle=0), id="act", retry=Retry(delay=0))(lambda: {})
"""


def test_command_that_outlives_its_worker_is_ended_before_it_is_probed(project):
    project.write("app.py", ORPHAN)
    project.type("remit run app.py --allow command", -signal.SIGKILL)
    project.type("remit run app.py --allow command")
    assert project.lines("commands") == ["done"]
    assert not (project.folder / "overlap").exists()


@pytest.mark.parametrize("point", ["after:effect.dispatched", "before:effect.applied"])
def test_kill_at_each_send_repeats_nothing(project, point):
    project.write("app.py", APP)
    project.env["no_proxy"] = "*"
    with Bank() as bank:

        def done():
            cents = [payment["cents"] for payment in bank.books]
            return [len(project.lines("writes")), cents.count(1), len(project.lines("commands")), cents.count(3)]

        for before, node in enumerate(["write", "pay", "command", "pay_all"]):
            project.type(f"python app.py {bank.url} {point} {node}", -signal.SIGKILL)
            sent = before + (point == "before:effect.applied")
            assert done() == [1] * sent + [0] * (4 - sent)
        assert project.type(f"python app.py {bank.url}").stdout == "True\n"
        assert done() == [1, 1, 1, 1]
        assert [payment["cents"] for payment in bank.books] == [1, 2, 3]
    assert [path.read_text() for path in (project.folder / "out" / "a").iterdir()] == ["text"]
