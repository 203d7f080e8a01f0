"""What the tests of a ledger's care share: a ledger with some of everything, its dump, and real kills."""

import itertools
import json
import os
import signal
import sys
from datetime import timedelta

from remit.delivery import Adapter, allow
from remit.engine import Failure, Workflow
from remit.engine.ledger.location import Location
from remit.host import Host, care
from remit.host.care.connections import opened, reading
from remit.host.care.tables import TABLES, names, pages
from remit.owner import Caller, Stage, Verification
from stages import at_least, owner, paying_stage, stage

NOW = timedelta(0)


class Note(Adapter[dict, dict]):
    name = "note"

    def execute(self, request, key):
        return {"noted": request}


def echo():
    wf = Workflow("echo")
    wf.node(lambda requirement: {"echo": requirement}, id="echo")
    return wf


def fan(child=None):
    wf = Workflow("fan")
    wf.map(child or echo(), id="each")(lambda requirement: requirement)
    return wf


async def finished(ledger, workflow, inputs, keys=None):
    async with Host(ledger, authorize=allow("*")) as host:
        runs = await host.start_many(workflow, inputs, keys)
        for run in runs:
            await run.settled()
    return runs


def _errand():
    from desk import desk, lookup_tool

    wf = Workflow("errand")
    wf.map(echo(), id="each")(lambda requirement: [requirement, "shared"])
    wf.child(desk(lookup_tool()), id="assess")(lambda requirement: requirement)
    wf.signal("first")
    wf.effect(Note(), id="note")(lambda requirement, first: {"for": requirement, "first": first})
    wf.signal("last")
    return wf


def _failing(requirement):
    raise Failure("NO", "it cannot be done", evidence=[{"about": requirement}, "shared"])


async def fill(ledger, folder):
    """Runs and tasks that have ended, and their twins that share values with them and have not."""
    from desk import quoting
    from remit.host.testing import Call, ScriptedModel, Submit

    model = ScriptedModel([Call("lookup", order="A17"), Submit(quoting("arrived broken"))])
    errand, failing = _errand(), Workflow("failing")
    failing.node(_failing, id="fail")
    async with Host(ledger, authorize=allow("*"), model=model) as host:
        for name in "old", "live":
            run = await host.start(errand, name, key=name)
            await run.signal("first", f"{name} \0 🙂", command_id=f"signal {name}")
            await _at_node(run, "last")
            if name == "old":
                await run.signal("last", 2**70)
                await run.result()
                fork = await run.fork(at="last")
                await fork.signal("last", "forked")
                await fork.result()
            plan = [stage("a", **at_least(3)), Stage(paying_stage(Note())), Stage(stage("z"), confirm=True)]
            task = await host.open_task(name, 1, plan=plan, key=name, owner=owner(lambda view: view.suggestion))
            assert (await task.settled()).reason == "confirmation"
            if name == "old":
                await task.confirm(command_id="confirm")
                await task.result()
        await (await host.start(failing, "old failure")).settled()

        (folder / "code.txt").write_text("one")
        lead, ann = host.board(Caller("s", "boss", lead=True, workspace=folder)), host.board(Caller("s", "ann"))
        # Its log is the very artifact that is the old run's input.
        id = (await lead.open("verified", verification=Verification("printf old", ["code.txt"]))).id
        await ann.claim(id)
        await ann.verify(id, "printf old")
        await ann.fact(id, "artifact", "as the fork heard", evidence_path=f"artifact:{(await fork.state()).result_ref}")
        await ann.submit(id)
    return id


async def _at_node(run, node):
    from support import until

    async def there():
        state = await run.state()
        return state.reason == "signal" and f" {node} " in state.next

    await until(there)


def dump(ledger, *, but=()):
    """Every row, alike from either database."""
    with opened(Location.find(ledger)) as database, reading(database) as snapshot:
        return {
            table.name: sorted(
                (tuple(row) for page in pages(snapshot, table, names(table)) for row in page), key=str_of
            )
            for table in TABLES
            if table.name.removeprefix("remit_") not in but
        }


def str_of(row):
    return [repr(int(value) if isinstance(value, bool) else value) for value in row]


def damage(ledger):
    return [finding.message for finding in care.doctor(ledger).findings if finding.level == "damage"]


class Killer:
    """Makes a call in a child process that gets SIGKILL just before its Nth step: a commit, or a bulk write."""

    def __init__(self, project, prelude="pass"):
        self._project = project
        self._process = project.spawn(f"python -c 'import kept; {prelude}; kept.serve()'")

    def kills(self, call, every=1):
        """Yields after each kill, and ends once the call has got through."""
        for step in itertools.count(1, every):
            print(json.dumps([call, step]), file=self._process.stdin, flush=True)
            if (status := self._process.stdout.readline().strip()) != str(-signal.SIGKILL):
                self._project.finish(self._process)
                assert status == "0"
                assert step > 1
                return
            yield step


def serve():
    import alembic.operations  # noqa: F401

    from remit.engine.ledger import postgresql, sqlite

    for line in sys.stdin:
        call, steps_left = json.loads(line)
        if not (child := os.fork()):

            def stepping(method):
                def step(*arguments, **options):
                    nonlocal steps_left
                    if not (steps_left := steps_left - 1):
                        os.kill(os.getpid(), signal.SIGKILL)
                    return method(*arguments, **options)

                return step

            for kind in sqlite.SQLite, postgresql.PostgreSQL:
                kind.commit, kind.execute_many, kind.close = map(stepping, (kind.commit, kind.execute_many, kind.close))
            eval(call, {"care": care, "NOW": NOW})
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def second_format(patch=setattr):
    """A format that exists only in tests. It adds a column, moves data, and rebuilds a table on SQLite."""
    import sqlalchemy as sa

    from remit.engine.ledger import schema
    from remit.host.care import migrations

    def upgrade(op):
        op.add_column("remit_runs", sa.Column("shouted", sa.Text))
        op.execute("UPDATE remit_runs SET shouted = upper(workflow) || '%'")
        columns = [
            sa.Column(name, sa.Text, primary_key=name == "id", nullable=False) for name in names(schema.commands)
        ]
        with op.batch_alter_table(
            "remit_commands", copy_from=sa.Table("remit_commands", sa.MetaData(), *columns)
        ) as it:
            it.create_check_constraint("id_given", "id <> ''")

    patch(migrations, "STEPS", [*migrations.STEPS, upgrade])
    patch(schema, "FORMAT", schema.FORMAT + 1)
