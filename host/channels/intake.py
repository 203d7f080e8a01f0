"""What a host with channels holds, and how it stores a message."""

from collections.abc import Awaitable, Iterable
from itertools import chain
from typing import Any

from pydantic import ValidationError

from ...delivery import Allow, Authorizer, Deny, Effect, records
from ...delivery.authorization import Decision
from ...engine import RemitError, Workflow
from ...engine.artifacts import parse
from ...engine.errors import bad_input
from ...engine.ledger.records import RunRow
from ...engine.ledger.transaction import Transaction
from ...engine.readback import problems_text
from ...engine.runs import commands
from ...engine.runs.pruned_keys import Pruned
from ...engine.runs.starting import Start, by_keys
from ...engine.runs.store import RunStore
from ...workflows.intake.answering import answer_workflow
from ...workflows.intake.channel import Channel, definition_of
from ...workflows.intake.handling import message_workflow
from ...workflows.intake.messages import MESSAGE, Message, Notice, Received, key_of
from ...workflows.intake.notifying import notice_workflow
from ...workflows.intake.read_back import read_back_workflow
from ...workflows.intake.rights import Access
from ...workflows.intake.task_news import news

EDITS_MAX = 100


class Intake:
    def __init__(self, channels: Iterable[Channel]) -> None:
        self.access = access = Access(channels)
        self._handling = message_workflow(access)
        self.own: list[Workflow[Any, Any]] = [self._handling, answer_workflow(access), news]
        self.own += notice_workflow(access), read_back_workflow(access)
        self.granted = [definition_of(stage) for grant in access.grants for stage in grant.stages]

    def guarding(self, authorize: Authorizer) -> Authorizer:
        """The grants stand for the authorizer in the intake's own workflows, and in no other."""
        ids = {workflow.id for workflow in self.own}

        def guarded(effect: Effect) -> Decision | Awaitable[Decision]:
            if effect.workflow not in ids:
                return authorize(effect)
            notice = effect.request
            if isinstance(notice, Notice) and not self.access.of(notice.to).may_be_told(notice):
                return Deny("its reader may no longer be told this")
            return Allow()

        return guarded

    def channel(self, name: str) -> Channel:
        if name not in (known := self.access.channels):
            raise RemitError("E_NOT_FOUND", f"There is no channel {name!r:.80}.", f"There are {', '.join(known)}.")
        return known[name]

    def store(self, store: RunStore, message: Received, tx: Transaction) -> RunRow:
        """An edit replaces the input of a run that has not acted. After that, it is a run of its own."""
        key, acted = key_of(message.channel, message.group, message.id), list[str]()
        tx.exclude_others()  # As its lane will. Two deliveries of one message then go one at a time.
        last, nodes = None, set[str]()
        for own in chain([key], (f"{key}.{edits}" for edits in range(1, EDITS_MAX + 1))):
            if (found := by_keys(tx, MESSAGE, [own]).get(own)) is None:
                break
            # It is locked first, or another host could give its commands between this look and the edit.
            last = found if isinstance(found, Pruned) else tx.run(found.number)
            nodes = {"given"} if isinstance(last, Pruned) else {each.node for each in records.of_run(tx, last.number)}
            acted += [last.id] if "given" in nodes else []
        else:
            raise bad_input(f"The message has been edited {EDITS_MAX} times.", "Write a new one.")
        if isinstance(last, Pruned) or (last and not _is_newer(message, _stored(tx, last))):
            return last
        start = Start.of(self._handling, message.model_copy(update={"acted": acted}), own, lane=message.origin.lanes[0])
        if last and not (last.ended_ms or last.ending or last.cancel or nodes):
            commands.change_input(draft := store.current(tx, last.number), message.origin.by, start.input)
            store.save(tx, draft)
            return draft.run
        return start.apply(store, tx)[0]


def received(channel: str, message: Message) -> Received:
    return Received(**dict(message), channel=channel)


def as_message(given: Any) -> Message:
    try:
        return Message.model_validate(given)
    except ValidationError as error:
        problems = problems_text(error.errors())
        raise bad_input(f"The message is refused: {problems}.", "Mend it, and send it again.") from None


def _stored(tx: Transaction, run: RunRow) -> dict[str, Any]:
    return parse(tx.artifact(run.next_input or run.input).body)


def _is_newer(message: Received, stored: dict[str, Any]) -> bool:
    is_same = (message.sender, message.thread) == (stored["sender"], stored["thread"])
    if not is_same or (message.version == stored["version"] and message.text != stored["text"]):
        hint = "Give each message its own id, and each edit a higher version."
        raise RemitError("E_KEY_CONFLICT", f"There is another message with the id {message.id!r}.", hint)
    return message.version > stored["version"]
