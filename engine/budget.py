"""How much agents may spend."""

from dataclasses import dataclass, replace

from .limits import COUNT_MAX, checked_int, checked_seconds


@dataclass(frozen=True)
class Budget:
    """Model requests, their tokens in and out, and seconds of agents' work. None is no bound."""

    steps: int | None = None
    tokens: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name, amount in self.amounts().items():
            what = f"A budget's `{name}`"
            checked_seconds(what, amount, 0.001) if name == "seconds" else checked_int(what, amount, 1, COUNT_MAX)

    def amounts(self) -> dict[str, float]:
        return {name: amount for name, amount in vars(self).items() if amount is not None}

    def at_least(self, other: "Budget") -> "Budget":
        raised = other.amounts()
        return replace(self, **{name: max(amount, raised.get(name, 0)) for name, amount in self.amounts().items()})
