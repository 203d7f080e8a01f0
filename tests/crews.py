"""What the tests of teams share."""

import asyncio
import json
import re
from collections import Counter

from pydantic_ai.messages import ToolReturnPart, UserPromptPart

from remit.engine import Agent, Brief, Workflow
from remit.host.testing import ScriptedModel

TALKER = Agent("Talk.", str, max_steps=8)


def sittings(*briefs, agent=TALKER, id="talk", **options):
    """A workflow with one agent node for each dict of `Brief`'s arguments."""
    wf = Workflow(id, rules=briefs, **options)
    for number, brief in enumerate(briefs, 1):
        wf.agent(agent, id=f"turn{number}")(briefing(json.dumps({"input": f"Brief {number}."} | brief)))
    return wf


def briefing(arguments):
    return lambda: Brief(**json.loads(arguments))


def member_of(messages):
    found = re.search(r"You are the member `(.*?)` of a team\.", messages[-1].instructions.rpartition("\n\n")[2])
    return found and found[1]


def prompts(messages):
    return [part.content for message in messages for part in message.parts if isinstance(part, UserPromptPart)]


def letters_in(messages):
    return [json.loads(text)["letter"] for text in prompts(messages) if text.startswith('{"letter"')]


def texts_in(messages):
    return [letter["untrusted_text"] for letter in letters_in(messages)]


def results_in(messages):
    return [part.content for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]


class Cast(ScriptedModel):
    """Checks each request as a provider would. `before` is awaited with the member and the number of its step."""

    def __init__(self, replies, before=None, **options):
        super().__init__(replies, **options)
        self.before = before

    async def request(self, messages, *rest):
        for reply, results in zip(messages[1::2], messages[2::2], strict=True):
            answered = [part.tool_call_id for part in results.parts if isinstance(part, ToolReturnPart)]
            assert [call.tool_call_id for call in reply.tool_calls] == answered
            assert results.parts
        if self.before:
            await self.before(member_of(messages), len(messages) // 2 + 1)
        return await super().request(messages, *rest)

    def of(self, member):
        return [messages for messages in self.requests if member_of(messages) == member]

    def last(self, member):
        return self.of(member)[-1]

    @property
    def counts(self):
        return Counter(map(member_of, self.requests))


class Hold:
    """For `Cast(before=...)`: keeps the requests at these members and steps in flight until it is opened."""

    def __init__(self, *places):
        self.places, self.arrived = set(places), set()
        self.reached, self.opened = asyncio.Event(), asyncio.Event()

    async def __call__(self, member, step):
        if (member, step) in self.places:
            self.arrived.add((member, step))
            if self.arrived == self.places:
                self.reached.set()
            await self.opened.wait()


async def by_name(run):
    return {member.name: member for member in await run.members()}


async def family_events(host, run, prefix):
    found = [event async for event in run.events(follow=False) if event.kind.startswith(prefix)]
    for child in await host.runs(parent=run):
        found += await family_events(host, await host.run(child.id), prefix)
    return sorted(found, key=lambda event: event.seq)
