"""A chat in memory, and a model that does as each message says."""

import asyncio
import itertools
import json

from remit.engine import Transient
from remit.host.channels import Channel, Message
from remit.host.testing import Call, ScriptedModel, Submit
from support import until


class Room(Channel):
    """`posts` is the platform's own record. `fate` says what becomes of sends, and `blind` hides them from lookups."""

    settle = 0

    def __init__(self, *access):
        super().__init__("room", access)
        self.posts, self.fate, self.blind, self.files, self.sends = [], "post", False, {}, 0

    def send(self, notice, key):
        self.sends += 1
        if self.fate == "down":
            raise Transient("the room is down")
        if self.fate == "away":  # No real timer then fires under a test.
            raise Transient("the room is away", 3000)
        if not isinstance(self.fate, str):
            raise self.fate
        self.posts.append((key, notice))
        if self.fate == "lose answer":
            raise ConnectionResetError

    def find(self, notice, key):
        if self.blind:
            raise ConnectionResetError
        return next((f"post-{n}" for n, (mark, _) in enumerate(self.posts) if mark == key), None)

    def fetch(self, attachment):
        return self.files.get(attachment.source) or super().fetch(attachment)

    @property
    def texts(self):
        return [notice.text for _, notice in self.posts]

    async def told(self, words, count=1):
        """The latest notification with these words, once there are so many."""
        return (await until(lambda: (found := [n for _, n in self.posts if words in n.text])[count - 1 :] and found))[
            -1
        ]


def wanting(*items, words="", then=None):
    """A message's text that has the judge submit these items and, if they are sent back, those of `then`."""
    return f"{words}§{json.dumps([items, then])}"


def question(objective="Where is it?", **more):
    return {"intent": "question", "objective": objective, **more}


def task(title, *stages, requirement=1):
    return {"intent": "task", "title": title, "stages": stages, "requirement": requirement}


def script(brief):
    if "objective" in brief:
        tool, _, words = brief["objective"].rpartition("¦")
        return [
            *([Call(tool)] if tool else []),
            Submit(f"Answer to {words} {' '.join(brief['materials'].values())}".strip()),
        ]
    if "§" not in brief.get("message", ""):
        return (
            [Call("ask", question="Which colour?"), Submit("done")]
            if "message" not in brief
            else [Submit({"items": []})]
        )
    items, then = json.loads(brief["message"].partition("§")[2])
    return [Submit({"items": each}) for each in (items, then) if each is not None]


class Obliging(ScriptedModel):
    """A request stays in flight while its brief has words that are in `held`."""

    def __init__(self):
        super().__init__(script)
        self.held, self.waiting = set(), 0

    async def request(self, messages, *rest):
        brief = json.loads(messages[0].parts[0].content)
        self.waiting += 1
        try:
            while any(words in brief.get("objective", brief.get("message", "")) for words in self.held):
                await asyncio.sleep(0.005)
        finally:
            self.waiting -= 1
        return await super().request(messages, *rest)

    @property
    def briefs(self):
        return [json.loads(messages[0].parts[0].content) for messages in self.requests if len(messages) == 1]

    @property
    def corrections(self):
        return [str(messages[-1].parts[0].content) for messages in self.requests if len(messages) > 1]


_ids = itertools.count()


def message(text, sender="ann", thread="t", group="g", **more):
    return Message(**{"id": f"m{next(_ids)}", "group": group, "thread": thread, "sender": sender, "text": text} | more)
