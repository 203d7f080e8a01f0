"""Random calls give what a plain model of the board gives."""

import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from remit.engine import RemitError

CLOSED = ("accepted", "cancelled")


@dataclass
class Model:
    status: str = "open"
    claimant: str | None = None
    evidence: bool = False
    blockers: set = field(default_factory=set)

    def refusal(self, action, who):
        lead, status, foreign = who == "boss", self.status, self.claimant not in (None, who)
        if action in ("accept", "waive", "reject") and not lead:
            return "E_NOT_LEAD"
        if status in CLOSED:
            return None if action in ("blocker", "reject") else "E_TERMINAL"
        match action:
            case "claim" if foreign and not (lead and status == "rejected"):
                return "E_TASK_CONFLICT"
            case "claim" if status == "submitted":
                return "E_STATUS"
            case "submit" if status == "rejected":
                return "E_STATUS"
            case "submit" if foreign and not lead:
                return "E_TASK_CONFLICT"
            case "cancel" if self.claimant != who and not lead:
                return "E_TASK_CONFLICT"
            case "accept" | "waive" | "reject" if status != "submitted":
                return "E_STATUS"
            case "accept" | "waive" if self.blockers:
                return "E_BLOCKERS_OPEN"
            case "accept" if not self.evidence:
                return "E_EVIDENCE_MISSING"
        return None

    def apply(self, action, who, answer):
        moves = {"claim": "claimed", "submit": "submitted", "reject": "rejected", "cancel": "cancelled"}
        self.status = (moves | {"accept": "accepted", "waive": "accepted"}).get(action, self.status)
        self.claimant = who if action == "claim" else self.claimant
        self.evidence |= action == "fact"
        if action == "blocker":
            self.blockers.add(answer.id)
        if action == "resolve":
            self.blockers.discard(answer.resolves_fact_id)


CALLS = {
    "claim": lambda board, id, model: board.claim(id),
    "fact": lambda board, id, model: board.fact(id, "fact", "x"),
    "blocker": lambda board, id, model: board.fact(id, "blocker", "x"),
    "resolve": lambda board, id, model: board.fact(id, "decision", "x", resolves=min(model.blockers, default=None)),
    "submit": lambda board, id, model: board.submit(id, "x"),
    "accept": lambda board, id, model: board.accept(id),
    "waive": lambda board, id, model: board.accept(id, waiver="x"),
    "reject": lambda board, id, model: board.reject(id, "x"),
    "cancel": lambda board, id, model: board.cancel(id),
}


@pytest.mark.parametrize("seed", range(2))
async def test_random_calls_agree_with_the_model(team, seed):
    chance, models = random.Random(seed), {}
    for step in range(400):
        if step % 30 == 0:
            models[(await team.ann.open("t")).id] = Model()
        id, board = chance.choice(list(models)), chance.choice([team.lead, team.lead, team.ann, team.bob])
        (action,) = chance.choices(list(CALLS), [3, 1, 1, 2, 4, 3, 1, 2, 1])
        model, who = models[id], board.caller.id
        expected, code = model.refusal(action, who), None
        try:
            model.apply(action, who, await CALLS[action](board, id, model))
        except RemitError as error:
            code = error.code
        assert code == expected, (step, action, who, model)

        page = await board.page(limit=100)
        unclosed = {id: each for id, each in models.items() if each.status not in CLOSED}
        late = [each.blockers for each in models.values() if each.status in CLOSED and each.blockers]
        shown = {task.id: (task.status, task.claimant, task.blockers) for task in page.tasks}
        assert shown == {id: (each.status, each.claimant, len(each.blockers)) for id, each in unclosed.items()}
        assert {blocker.id for blocker in page.late_blockers} == set().union(*late)
        totals = page.totals
        assert Counter(totals.tasks) == Counter(each.status for each in models.values())
        assert (totals.blockers_late, totals.late_blocked_tasks) == (sum(map(len, late)), len(late))
        assert totals.blockers_open == sum(len(each.blockers) for each in unclosed.values())
    details = [await team.lead.detail(id) for id in models]
    assert sum((Counter(task.counts.by_kind) for task in details), Counter()) == Counter(totals.facts.by_kind)
