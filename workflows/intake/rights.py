"""What a sender may do at this moment. It is worked out anew at each step, so a withdrawn right holds at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ...engine import Context, Failure, ToolChoice
from ...owner import Stage, TaskState
from .channel import Channel, Grant, refusal
from .messages import Notice, Origin


@dataclass(frozen=True)
class Rights:
    who: Origin
    grants: list[Grant]
    tools: list[str]

    @property
    def stages(self) -> dict[str, Stage]:
        """By workflow. Where two grants have one, the first holds."""
        return {str(stage.workflow): stage for grant in reversed(self.grants) for stage in grant.stages}

    @property
    def is_owner(self) -> bool:
        return any(grant.owner for grant in self.grants)

    def has_asked_for(self, task: TaskState) -> bool:
        return task.scope == self.who.scope and asker_of(task).sender == self.who.sender

    def may_follow(self, workflows: Iterable[str]) -> bool:
        """Whether they may still move a task of these, and hear of it."""
        return self.is_owner or set(workflows) <= self.stages.keys()

    def may_approve(self, adapter: str) -> bool:
        return any(fnmatchcase(adapter, pattern) for grant in self.grants for pattern in grant.approve)

    def may_be_told(self, notice: Notice) -> bool:
        is_wanted = any(notice.kind in grant.tell for grant in self.grants)
        return is_wanted and set(notice.tools) <= set(self.tools) and self.may_follow(notice.workflows)


class Access:
    def __init__(self, channels: Iterable[Channel]) -> None:
        self.channels: dict[str, Channel] = {}
        for channel in channels:
            if not isinstance(channel, Channel):  # pyright: ignore[reportUnnecessaryIsInstance]
                raise refusal(f"{channel!r:.80} is not a channel.", "Write `channels=[ConsoleChat(access=[...])]`.")
            if self.channels.setdefault(channel.name, channel) is not channel:
                raise refusal(f"Two channels are both `{channel.name}`.", 'Tell them apart with `name="..."`.')
        self.grants = [grant for channel in self.channels.values() for grant in channel.access]

        def of_asker(ctx: Context[Any]) -> list[Grant]:
            return self._grants(ctx.brief.asker)

        self.tools = ToolChoice({grant: grant.tools for grant in self.grants}, of_asker)

    def of(self, who: Origin) -> Rights:
        return Rights(who, grants := self._grants(who), self.tools.names_in(grants))

    def channel_of(self, notice: Notice) -> Channel:
        if (channel := self.channels.get(notice.to.channel)) is None:
            raise Failure("E_NO_CHANNEL", f"This host has no channel `{notice.to.channel}`.")
        return channel

    def _grants(self, who: Origin) -> list[Grant]:
        channel = self.channels.get(who.channel)
        return [grant for grant in channel.access if grant.covers(who.sender, who.group)] if channel else []


def asker_of(task: TaskState) -> Origin:
    """For a task that a message has opened."""
    assert task.notify
    return Origin.model_validate(task.notify.to)
