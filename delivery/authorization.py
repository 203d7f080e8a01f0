"""What an authorizer may answer about an effect."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from ..engine.errors import bad_input
from ..engine.limits import SECONDS_MAX, checked_label, checked_seconds
from .views import Effect


@dataclass(frozen=True)
class Allow:
    """Send it."""

    allows = True  # How the engine knows it, from a tool's `authorize`.


@dataclass(frozen=True)
class Ask:
    """Send it once a person approves. Unless it is approved and sent before `expires`, its node fails."""

    reason: str = "it needs approval"
    expires: timedelta | datetime | float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.expires, datetime) and self.expires.utcoffset() is None:
            raise bad_input("`expires` has no time zone.", "Give an aware datetime, or a timedelta.")
        if not isinstance(self.expires, datetime | timedelta | None):
            checked_seconds("`expires`", self.expires, 0)

    def expires_ms(self, now_ms: int) -> int | None:
        seconds = self.expires.total_seconds() if isinstance(self.expires, timedelta) else self.expires
        if isinstance(seconds, datetime):
            seconds = seconds.timestamp() - now_ms / 1000
        return None if seconds is None or seconds > SECONDS_MAX else now_ms + round(max(0, seconds) * 1000)


@dataclass(frozen=True)
class Deny:
    """Do not send it, though a person has approved it."""

    reason: str = "it is not allowed"


Decision = Allow | Ask | Deny
Authorizer = Callable[[Effect], Decision | Awaitable[Decision]]


def allow(*names: str) -> Callable[[Effect], Decision]:
    """An authorizer that allows the adapters with these names, in which `*` matches anything. Others ask."""
    patterns = [checked_label("an adapter's name", name) for name in names]

    def authorize(effect: Effect) -> Decision:
        if any(fnmatchcase(effect.adapter, pattern) for pattern in patterns):
            return Allow()
        return Ask(f"nothing allows `{effect.adapter}` without approval")

    return authorize


def allowing(names: Sequence[str], authorize: Authorizer) -> Authorizer:
    """`authorize`, but where it would ask about one of the named adapters, that is allowed. A `Deny` stands."""
    named = allow(*names)

    def widen(effect: Effect, decision: Decision) -> Decision:
        return Allow() if isinstance(decision, Ask) and isinstance(named(effect), Allow) else decision

    def widened(effect: Effect) -> Decision | Awaitable[Decision]:
        async def later(decision: Awaitable[Decision]) -> Decision:
            return widen(effect, await decision)

        decision = authorize(effect)
        return later(decision) if isinstance(decision, Awaitable) else widen(effect, decision)

    return widened
