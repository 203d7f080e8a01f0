"""The models that a host gives its agents."""

import inspect
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..errors import bad_definition

if TYPE_CHECKING:
    from pydantic_ai.models import Model


@dataclass
class Models:
    default: "Model | str | None" = None
    overrides: bool = False
    """The default also takes the place of a model that an agent names, so that no test reaches a provider."""
    made: "dict[str, Model]" = field(default_factory=dict[str, Any])
    """By name, so that attempts share a client."""


def checked_model(model: "Model | str | None") -> "Model | str | None":
    if (
        model is None
        or (model and isinstance(model, str))
        or (hasattr(model, "request") and not inspect.isclass(model))
    ):
        return model
    hint = 'Give a name such as "anthropic:claude-sonnet-4-5", or an instance of a pydantic-ai model.'
    raise bad_definition(f"A {type(model).__name__} cannot be a model.", hint)
