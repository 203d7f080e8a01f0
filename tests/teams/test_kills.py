"""A discussion under real kills, and through the command line."""

import json
from collections import Counter

import pytest

# Each life is a fork of one process that has run a discussion, so that hundreds of them take seconds.
LIVES = """
    import asyncio, gc, hashlib, json, os, signal, sys, traceback
    from dataclasses import asdict

    from crews import Cast, letters_in, member_of
    from remit.host import Host
    from remit.host.testing import Submit
    from remit.workflows.teams import team_discussion

    RESTARTING = {"node.interrupted", "node.started"}
    wf, names = team_discussion(), ["a", "b", "c", "chair"]
    terms = {"topic": "Tea?", "rounds": 3, "members": [{"name": name} for name in "abc"]}

    def note(name, value):
        with open(name, "a") as file:
            print(json.dumps(value, default=str), file=file)

    class Echo(Cast):
        # What it says depends on every statement that it has heard, and on their order.
        async def request(self, messages, *rest):
            member, step, read = member_of(messages), len(messages) // 2, letters_in(messages)
            note("requests", [key, member, step, [each["untrusted_text"] for each in read]])
            heard = [each for each in read if each["sender_is"] == "member"]
            said = Submit(hashlib.sha256(json.dumps([member, step, heard]).encode()).hexdigest()[:8])
            return await Cast([said] * (step + 1)).request(messages, *rest)

    async def live(side=None, letter=None):
        if letter is not None:
            async with Host(worker=False) as host:
                if not (await (run := await host.start(wf, terms, key=key)).state()).ended_at:
                    await run.post(names[letter % 4], f"letter {letter}", by="maria")

        def probe(moment, tx):
            if moment == side and (kinds := {each.kind for each in tx.events}) - RESTARTING:
                note("kills", [side, sorted(kinds)])
                os.kill(os.getpid(), signal.SIGKILL)

        host = Host(workflows=[wf], model=Echo([]))
        host.settings.probe = probe
        async with host:
            state = await (run := await host.start(wf, terms, key=key)).settled()
            mail = [asdict(each) for each in await run.letters()]
            note("ends", {"result": state.result, "steps": state.usage.steps, "mail": mail})

    def is_over(*arguments):
        if not (pid := os.fork()):
            try:
                asyncio.run(live(*arguments))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -9)
        return status == 0

    key = "calm"
    asyncio.run(live())
    gc.freeze()
    key, lives = "killed", 0
    while not is_over(["before", "after"][lives % 2], lives // 7 if lives % 7 == 0 else None):
        lives += 1
"""


@pytest.mark.timeout(400)
def test_t10_discussion_that_is_killed_before_and_after_every_commit_ends_the_same(project):
    project.write("lives.py", LIVES)
    driver = project.spawn("python lives.py")
    errors = driver.communicate(timeout=380)[1]
    assert driver.returncode == 0, errors[-3000:]
    calm, killed = map(json.loads, project.lines("ends"))
    assert (killed["result"], killed["steps"]) == (calm["result"], 10)
    assert len({each["text"] for each in calm["result"]["transcript"]}) == 9
    kills = Counter((side, kind) for side, kinds in map(json.loads, project.lines("kills")) for kind in kinds)
    for kind in "agent.started", "agent.replied", "agent.submitted":
        assert kills["before", kind] >= kills["after", kind] == 10
    assert min(kills[side, kind] for side in ("before", "after") for kind in ("mail.read", "mail.posted")) >= 10
    requests = [request[1:] for request in map(json.loads, project.lines("requests")) if request[0] == "killed"]
    # A request is made again only when the kill fell between its reply and the commit of that reply.
    assert len(requests) == 10 + kills["before", "agent.replied"]
    for member, read in {member: read for member, _, read in requests}.items():
        box = [letter for letter in killed["mail"] if letter["to"] == member]
        assert read == [letter["text"] for letter in box[: len(read)]] == [each["text"] for each in box if each["read"]]
        numbers = [int(text.split()[1]) for text in read if text.startswith("letter ")]
        assert len(numbers) > 1
        assert numbers == list(range(numbers[0] % 4, numbers[-1] + 1, 4))
