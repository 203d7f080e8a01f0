"""The promises, each checked against the world's record. A check yields a sentence for each breach."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from client import signature
from workloads import BUG, PROVERS
from world import Note, world

import bank
from remit.delivery import Effect
from remit.engine import RunState
from remit.host import Host
from remit.owner import TaskState

Breaches = Iterator[str]

# The event that a command must leave, once, if it is acknowledged.
_EVENTS = {
    "retry": "run.retried",
    "change_input": "run.input_changed",
    "fork": "run.forked",
    "signal": "signal.received",
    "approve": "effect.approved",
    "deny": "effect.denied",
    "revoke": "effect.denied",
    "task amend": "task.amended",
    "task confirm": "stage.confirmed",
    "task reopen": "task.reopened",
    "task resume": "task.resumed",
    "task decide": "decision.admitted",
}


@dataclass
class Ending:
    """What the ledger says at the end."""

    runs: dict[str, RunState]
    tasks: dict[int, TaskState]
    effects: list[Effect]
    events: list[Any]

    @classmethod
    async def read(cls, host: Host) -> "Ending":
        last = world.all("saw")[-1]
        handles = [await host.run(run.id) for run in last.runs] + [await host.task(task.id) for task in last.tasks]
        events = {event.seq: event for each in handles async for event in each.events(follow=False)}
        effects = list(await host.effects.list(limit=1000))
        return cls(
            {run.id: run for run in last.runs}, {task.id: task for task in last.tasks}, effects, [*events.values()]
        )


def violations(ending: Ending) -> list[str]:
    checks = {
        "sent twice": [keys_are_paid_once, deeds_are_paid_once, resources_are_held_alone],
        "unauthorized": [sends_are_authorized, stops_are_obeyed, stages_are_confirmed],
        "no evidence": [accepted_tasks_have_evidence, blockers_hold_tasks_up],
        "lost": [commands_stand, commands_take_effect, what_was_shown_stands, outputs_are_genuine, books_agree],
        "no end": [everything_ends],
        "error": [nothing_goes_wrong_inside],
    }
    return [f"{name}: {breach}" for name, group in checks.items() for check in group for breach in check(ending)]


def keys_are_paid_once(_: Ending) -> Breaches:
    for send in world.all("send", keyed=False):
        if (first := bank.booked(send.key)) and first.at < send.at:
            yield f"send {send.at} repeats send {first.at}, which the bank had taken"


def deeds_are_paid_once(_: Ending) -> Breaches:
    paid: dict[str, Note] = {}
    for send in _payments():
        first = paid.setdefault(send.payment.deed, send)
        if first is not send and not any(approval.shown.earlier for approval in _approvals(send)):
            yield f"sends {first.at} and {send.at} both pay for {send.payment.deed}, and nobody was shown the first"


def resources_are_held_alone(_: Ending) -> Breaches:
    sends = [send for send in world.all("send", desk="bank.lookup") if send.payment.account]
    for first, second in pairwise(sends):
        if first.taken and second.came < first.lands:
            yield f"send {second.at} used the account while send {first.at} was under way"


def sends_are_authorized(_: Ending) -> Breaches:
    for send in world.all("send"):
        if send.asked is None or len(world.all("send", asked=send.asked)) > 1:
            yield f"the authorizer was not asked about send {send.at}"
        elif send.payment.cents == bank.FORBIDDEN:
            yield f"send {send.at} was denied by the authorizer"
        elif send.payment.cents >= bank.LARGE and not _approvals(send):
            yield f"send {send.at} has no approval that stands"


def stops_are_obeyed(ending: Ending) -> Breaches:
    """The authorizer is asked before a send is decided, so a stop that was acknowledged before that must hold it."""
    for send in (send for send in world.all("send") if send.asked):
        asked = world.notes[send.asked]
        # Each stop is its verb, its subject, and the verbs that may undo it.
        stops = [("fence", pattern, ["lift"]) for pattern in ("*", send.desk)]
        if asked.node == "pay" and asked.task:
            stops += [("task pause", asked.task, ["task resume", "task cancel"])]
            stops += [("task cancel", asked.task, ["task reopen"])]
        elif asked.node == "pay":
            parent = ending.runs[asked.run].parent_id
            # A parent that goes again takes its children up anew, however they were stopped.
            again = [each for verb in ("retry", "upgrade", "change_input") for each in _commands(verb, subject=parent)]
            for id in [parent] if _before(send, again) else [parent, asked.run]:
                stops += [("pause", id, ["resume", "cancel"]), ("cancel", id, [])]
        for verb, subject, undoing in stops:
            for stop in _commands(verb, subject=subject):
                undone = any(stop.at < each.at < send.at for name in undoing for each in _commands(name))
                if _answered_at(stop) < asked.at and not undone:
                    yield f"send {send.at} went past command {stop.at}, `{verb} {subject}`"


def stages_are_confirmed(_: Ending) -> Breaches:
    for opening in _commands("task open", confirm=True):
        # A person who revises the plan sets its terms anew.
        task = _answer(opening)
        leave = [*_commands("task confirm", subject=task), *_commands("task decide", subject=task)]
        for asked in world.all("asked", task=task):
            if not any(each.verb == "task confirm" or hasattr(each, "line") for each in _before(asked, leave)):
                yield f"task {task} began to pay at {asked.at}, unconfirmed"


def accepted_tasks_have_evidence(_: Ending) -> Breaches:
    for saw in world.all("saw"):
        for task in (task for task in saw.tasks if task.status == "accepted"):
            terms = _before(saw, [*_commands("task open", subject=task.key), *_commands("task amend", subject=task.id)])
            order = [each.order for each in terms if each.order][-1]
            for item in [each.items for each in terms if each.items][-1]:
                stages = [each for each in task.stages if each.workflow == PROVERS[item] and each.result]
                if not any(_proves(each.result, each.workflow, order) for each in stages):
                    yield f"task {task.id} was accepted at {saw.at}, and nothing in the world shows it is {item}"


def blockers_hold_tasks_up(_: Ending) -> Breaches:
    for objection in _commands("task object"):
        later = [saw for saw in world.all("saw") if saw.at > _answered_at(objection)]
        states = [
            (saw, task) for saw in later for task in saw.tasks if task.id == objection.subject == _answer(objection)
        ]
        for (_, was), (saw, task) in pairwise(states):
            answers = _before(saw, [*_commands("board resolve"), *_commands("task reopen")])
            if was.status != task.status == "accepted" and not any(each.at > objection.at for each in answers):
                yield f"task {task.id} was accepted over the blocker of command {objection.at}"


def commands_stand(ending: Ending) -> Breaches:
    traces = Counter((event.data.get("by"), event.kind) for event in ending.events)
    for command in world.all("command"):
        answers = [each.answer for each in world.all("answered", command=command.at)]
        said = f"command {command.at}, `{command.verb} {command.subject}`,"
        is_refused = bool(world.all("refused", command=command.at))
        if command.verb != "reconcile" and answers and (is_refused or answers.count(answers[0]) != len(answers)):
            yield f"{said} got another answer when it was repeated"
        if answers and command.verb in _EVENTS and not hasattr(command, "line"):
            if (count := traces[signature(command), _EVENTS[command.verb]]) != 1:
                yield f"{said} was acknowledged, and is in the log {count} times"
        elif is_refused and not answers and any(by == signature(command) for by, _ in traces):
            yield f"{said} was refused, and is in the log"
    begun = {_answer(each) for verb in ("start", "fork", "task open") for each in _commands(verb)}
    found = {*ending.tasks, *(run.id for run in ending.runs.values() if not run.parent_id and not run.task_id)}
    if begun != found:
        yield f"the runs and tasks that were acknowledged differ from those in the ledger by {begun ^ found}"


def commands_take_effect(ending: Ending) -> Breaches:
    for run in (run for run in ending.runs.values() if run.ended_at and not run.parent_id and not run.task_id):
        inputs, signals = _commands("change_input", subject=run.id), _commands("signal", subject=run.id)
        if _commands("cancel", subject=run.id):
            if run.status != "cancelled":
                yield f"run {run.id} was cancelled, and has {run.status}"
        elif inputs and run.input != inputs[-1].value.model_dump():
            yield f"run {run.id} has ended without the input of command {inputs[-1].at}"
        elif signals and run.status == "succeeded" and run.result not in [each.value for each in signals]:
            yield f"run {run.id} has ended without the signal of command {signals[0].at}"


def what_was_shown_stands(ending: Ending) -> Breaches:
    seen = [run for saw in world.all("saw") for run in saw.runs]
    seen += [each.answer for each in world.all("answered") if isinstance(each.answer, RunState)]
    for shown in seen:
        if (run := ending.runs.get(shown.id)) is None or run.revision < shown.revision:
            yield f"revision {shown.revision} of run {shown.id} is gone"
        elif run.generation == shown.generation:
            for was, node in zip(shown.nodes, run.nodes, strict=True):
                if was.status == "succeeded" and was.output_ref != node.output_ref:
                    yield f"the output of `{node.id}` in run {run.id} was {was.output}, and is {node.output}"
    read = defaultdict[tuple[str, int], set[int]](set)
    for work in (work for work in world.all("work") if work.read is not None):
        read[work.run, work.generation].add(work.read)
    for (id, generation), outputs in read.items():
        if len(outputs) > 1:
            yield f"the nodes of run {id} read {sorted(outputs)} as one output, in generation {generation}"


def outputs_are_genuine(ending: Ending) -> Breaches:
    """Each is what its node last gave for the run's input, and not the late word of an attempt that was given up."""
    for run in ending.runs.values():
        for node in (node for node in run.nodes if node.status == "succeeded"):
            if node.id in ("quote", "weigh", "pack", "ship"):
                work = _noted(node.output, "work")
                is_right = work and (work.node, work.attempt, work.order.model_dump()) == (
                    node.id,
                    node.attempts,
                    run.input,
                )
            elif node.id == "pay":
                send = _noted(node.output.get("number") if isinstance(node.output, dict) else None, "send")
                is_right = send and send.taken and send.payment.deed == run.input["name"]
                is_right = is_right and send.payment.cents == run.input["cents"]
            else:
                continue
            if not is_right:
                yield f"attempt {node.attempts} at `{node.id}` in run {run.id} did not give {node.output}"


def books_agree(ending: Ending) -> Breaches:
    paid = {(send.key, send.at) for send in _payments()}
    applied = {(effect.key, effect.receipt.number) for effect in ending.effects if effect.state == "applied"}
    if not world.all("stuck") and paid != applied:
        yield f"the bank alone has {sorted(paid - applied)}, and the ledger alone {sorted(applied - paid)}"


def everything_ends(ending: Ending) -> Breaches:
    yield from (stuck.what for stuck in world.all("stuck"))
    for refusal in world.all("refused", is_malformed=True):
        yield f"`{world.notes[refusal.command].line}` cannot be typed: {refusal.code}"
    for effect in ending.effects:
        if effect.state in ("asking", "dispatched", "unknown"):
            yield f"effect {effect.id} is left {effect.state}"


def nothing_goes_wrong_inside(ending: Ending) -> Breaches:
    yield from (error.text for error in world.all("error"))
    for event in ending.events:
        if event.data.get("code") == "E_EXCEPTION" and BUG not in event.data.get("message", BUG):
            yield f"a node is blamed for {event.data['message']}"


def _payments() -> list[Note]:
    return [send for send in world.all("send", taken=True) if not send.keyed or bank.booked(send.key) is send]


def _commands(verb: str, **wanted: Any) -> list[Note]:
    """Those that were acknowledged."""
    return [each for each in world.all("command", verb=verb, **wanted) if _answered_at(each) < math.inf]


def _answered_at(command: Note) -> float:
    return min((each.at for each in world.all("answered", command=command.at)), default=math.inf)


def _answer(command: Note) -> Any:
    return world.all("answered", command=command.at)[0].answer


def _before(note: Note, others: list[Note]) -> list[Note]:
    return [each for each in others if each.at < note.at]


def _approvals(send: Note) -> list[Note]:
    """Those of just this request that were given before the send, and not taken back before it was decided."""
    stops = [each for verb in ("deny", "revoke") for each in _commands(verb, subject=send.key)]
    since = max((each.at for each in stops if _answered_at(each) < (send.asked or 0)), default=0)
    given = _before(send, _commands("approve", subject=send.key))
    return [each for each in given if each.at > since and each.shown.request == send.payment]


def _noted(at: object, kind: str) -> Note | None:
    return world.notes[at] if isinstance(at, int) and at < len(world.notes) and world.notes[at].kind == kind else None


def _proves(result: dict[str, Any], workflow: str, order: Any) -> bool:
    if send := _noted(result.get("number"), "send"):
        return send.taken and (send.payment.deed, send.payment.cents) == (order.name, order.cents)
    work = _noted(result.get("note"), "work")
    return bool(work and work.good and work.node == workflow and work.order.model_copy(update={"effort": 0}) == order)
