"""The models that a host gives its agents."""

import asyncio
import inspect
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..errors import bad_definition

if TYPE_CHECKING:
    from pydantic_ai.models import Model

HOSTS_OWN = "host:"
"""Begins the name of a model object. Made from its bare name, it could reach another server, with other settings."""


@dataclass
class Models:
    default: "Model | str | None" = None
    overrides: bool = False
    """The default also takes the place of a model that an agent names, so that no test reaches a provider."""
    made: "dict[str, Model]" = field(default_factory=dict[str, Any])
    """By name, so that attempts share a client."""
    _holding: "dict[int, asyncio.Task[None]]" = field(default_factory=dict[int, Any])

    @property
    def fallback(self) -> "Model | str | None":
        return self.default or os.environ.get("REMIT_MODEL", "").strip() or None

    @property
    def fallback_name(self) -> str | None:
        model = self.fallback
        return model if model is None or isinstance(model, str) else f"{HOSTS_OWN}{model.model_id}"

    def choose(self, wanted: "Model | str | None") -> "Model | str | None":
        return self.fallback if self.overrides or wanted is None or wanted == self.fallback_name else wanted

    def keep_open(self, model: "Model") -> None:
        """Until the host or its loop closes. A client made for each attempt would hold the loop up each time."""

        async def hold() -> None:
            async with model:
                await asyncio.Event().wait()

        if (task := self._holding.get(id(model))) is None or task.done():
            self._holding[id(model)] = asyncio.create_task(hold())

    async def close(self) -> None:
        tasks, self._holding = [task for task in self._holding.values() if task.cancel()], {}
        await asyncio.gather(*tasks, return_exceptions=True)


def name_of(model: "Model | str | None") -> str | None:
    return model if model is None or isinstance(model, str) else model.model_id


def checked_model(model: "Model | str | None") -> "Model | str | None":
    if (
        model is None
        or (model and isinstance(model, str))
        or (hasattr(model, "request") and not inspect.isclass(model))
    ):
        return model
    hint = 'Give a name such as "anthropic:claude-sonnet-5-5", or an instance of a pydantic-ai model.'
    raise bad_definition(f"A {type(model).__name__} cannot be a model.", hint)
