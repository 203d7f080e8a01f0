"""What the model says when there is no real one. Its first fix is wrong."""

import json

from remit.host.scripted import Call, ScriptedModel, Submit

BUG = "round(cents * (100 - percent) / 100)"
WRONG = "-(-cents * (100 - percent) // 100)"
RIGHT = "(cents * (100 - percent) + 50) // 100"


class Scripts(ScriptedModel):
    """`choose` gives the replies for a brief."""

    def __init__(self, choose):
        super().__init__([])
        self._choose = choose

    async def request(self, messages, *rest):
        brief = json.loads(messages[0].parts[-1].content)
        return await ScriptedModel(self._choose(brief)).request(messages, *rest)


def findings(seen):
    return {
        "conclusion": "discounted() uses round(), which takes half a cent to the even neighbour.",
        "confirmed": True,
        "facts": [{"statement": "The price goes through round().", "because": [{"evidence": seen[0], "text": BUG}]}],
        "limits": ["No code was run."],
        "open_points": ["Whether past quotes need correcting."],
    }


def patch(subject, new):
    plan = "Work in whole cents, so that round() has no say."
    return Submit({"subject": subject, "plan": plan, "edits": [{"path": "prices.py", "old": BUG, "new": new}]})


def replies(brief):
    read = Call("read_file", path="prices.py")
    if "job" not in brief:
        return [read, Submit(findings)]
    return [read, patch("Round half a cent up", RIGHT) if brief["job"]["setbacks"] else patch("Round prices up", WRONG)]
