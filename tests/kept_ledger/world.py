"""What lies outside the kept ledger: a platform that ignores keys, and a model."""

from remit.host.scripted import Call, ScriptedModel, Submit


class World:
    """`done` lists all finished work and `sent` each payment with its key, so that a repeat shows as a twin."""

    def __init__(self, done=(), sent=()):
        self.done, self.sent = list(done), list(sent)

    async def work(self, what, ctx=None):
        self.done.append(what)

    async def send(self, order, key):
        self.sent.append([order, key])

    def has(self, key):
        return any(key == known for _, known in self.sent)


class Assessor(ScriptedModel):
    def __init__(self, world):
        super().__init__(_script)
        self._world = world

    async def request(self, messages, *rest):
        await self._world.work(f"reply {len(messages) // 2 + 1} for {messages[0].parts[0].content}")
        return await super().request(messages, *rest)


def _script(order):
    more = {
        "input": [Call("ask", question="Was it insured?")],
        "budget": [Call("history", order="its first twin"), Call("history", order="its second twin")],
    }
    submit = Submit(lambda ids: {"because": [{"evidence": ids[0], "text": f"{order} arrived broken"}]})
    return [Call("history", order=order), *more.get(order, []), submit]
