"""`Command` hands real programs their request as data, and believes only the agreed exit codes."""

import json

import pytest
from pydantic import BaseModel

from remit.delivery import Mismatch, NotApplied, Pending
from remit.delivery.adapters import Command, CommandReceipt
from remit.delivery.adapters.unclear import Unclear
from remit.engine import Failure, ProcessTimeout, Transient, Workflow
from remit.host import Host
from remit.host.adapter_checks import check_adapter
from support import refused


class Note(BaseModel):
    text: str


def sh(script, *arguments):
    return ["sh", "-c", script, "sh", *arguments]


WRITE = sh('printf %s "$2" > "$1"', "{key}", "{text}")
READ = sh('test -e "$REMIT_KEY" || exit 210; cat "$REMIT_KEY"')


@pytest.fixture
def outcome(tmp_path):
    """What a method returns or raises, given a real `ctx`."""

    async def outcome(method, request):
        wf, seen = Workflow("lender"), []

        @wf.node
        async def call(ctx) -> None:
            try:
                seen.append(await method(request, "k", ctx))
            except Exception as error:
                seen.append(("raised", type(error), str(error)))

        async with Host(tmp_path / "ledger.db", create=True) as host:
            await (await host.start(wf)).result(timeout=30)
        return seen[0]

    return outcome


async def test_request_is_data_and_the_probe_gives_the_receipt(tmp_path):
    text = "a b; touch made $(touch made) '\"{key}"
    command = Command(WRITE, READ, request=Note, cwd=tmp_path)
    assert await check_adapter(command, Note(text=text)) == CommandReceipt(output=text)
    assert not (tmp_path / "made").exists()


async def test_environment_has_the_request_and_its_secrets_are_hidden(tmp_path, outcome):
    env = {"API_TOKEN": "s3cret-token", "REGION": "eu-central"}
    command = Command(["true"], sh('echo "$REMIT_REQUEST"; echo "$API_TOKEN $REGION"'), env=env)
    request, variables = (await outcome(command.execute, {"n": [-1]})).output.splitlines()
    assert (json.loads(request), variables) == ({"n": [-1]}, "*** eu-central")
    command = Command(sh('echo "$API_TOKEN" >&2; exit 1'), READ, env=env)
    assert await outcome(command.execute, {}) == ("raised", Unclear, "`do` exited with 1: ***")


async def test_secret_of_the_workers_own_environment_is_kept_out_of_the_receipt(outcome, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "s3cret-token")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "release-bot")
    command = Command(["true"], sh('echo "$API_TOKEN $GIT_AUTHOR_NAME"'))
    assert (await outcome(command.execute, {})).output == "*** release-bot"


@pytest.mark.parametrize(
    "text", ["--force", "@options", "a\0b", -1, None, ["a"], pytest.param("x" * 200_000, id="big")]
)
async def test_value_that_is_no_plain_argument_starts_nothing(tmp_path, outcome, text):
    command = Command(WRITE, READ, cwd=tmp_path)
    assert (await outcome(command.execute, {"text": text}))[:2] == ("raised", Failure)
    assert await outcome(command.reconcile, {"text": text}) == NotApplied()
    assert not (tmp_path / "k").exists()


@pytest.mark.parametrize(
    ("do", "probe", "error"),
    [
        (sh("exit 1"), READ, Unclear),
        (sh("exit 127"), READ, Unclear),
        (sh("exit 210"), READ, Transient),
        (sh("exit 212"), READ, Mismatch),
        (sh("exit 213"), READ, Failure),
        (["./missing"], READ, Transient),
        (["true"], ["./missing"], FileNotFoundError),
        (["true"], ["false"], Unclear),
        (["true"], READ, Mismatch),
    ],
)
async def test_send_that_does_not_succeed(tmp_path, outcome, do, probe, error):
    assert (await outcome(Command(do, probe, cwd=tmp_path, settle=0).execute, {}))[:2] == ("raised", error)


async def test_probe_may_lag(tmp_path, outcome):
    command = Command(["true"], sh("test -e seen || { touch seen; exit 210; }; echo there"), cwd=tmp_path)
    assert await outcome(command.execute, {}) == CommandReceipt(output="there")


async def test_only_the_agreed_codes_are_answers(outcome):
    async def probed(script):
        return await outcome(Command(["true"], sh(script)).reconcile, {})

    assert await probed("exit 210") == NotApplied()
    assert await probed("exit 211") == Pending() == await outcome(Command(sh("exit 211"), READ).execute, {})
    assert (await probed("exit 212"))[1] is Mismatch
    assert (await probed("exit 213")).code == "E_PLATFORM_REFUSED"
    for crash in ("exit 1", "exit 2", "kill -9 $$"):
        assert (await probed(crash))[1] is Unclear


async def test_process_times_out_before_the_adapter(outcome):
    command = Command(["sleep", "60"], READ, timeout=0.05)
    assert (await outcome(command.execute, {}))[1] is ProcessTimeout
    assert command.timeout > 0.05


def test_target_tells_commands_apart_without_their_arguments(tmp_path):
    one, other = (Command(["/bin/deploy", secret], READ, cwd=tmp_path).target for secret in ("s3cret", "other"))
    assert one.startswith(f"deploy in {tmp_path.resolve()}")
    assert one != other
    assert "s3cret" not in one


@pytest.mark.parametrize(
    "settings",
    [
        *({"do": argv} for argv in ("git tag", [], ["git", 1], ["git", "--name={text}"], ["git", "{txet}"])),
        *({"do": argv} for argv in (["{text}"], ["sh", "-c", "{text}"], ["python3", "{text}"], ["ssh", "a", "{text}"])),
        {"probe": None},
        {"env": {"A": None}},
        {"cwd": 1},
        {"settle": -1},
    ],
)
def test_bad_settings_are_refused(settings):
    with refused("E_DEFINITION"):
        Command(**{"do": WRITE, "probe": READ, "request": Note, **settings})
