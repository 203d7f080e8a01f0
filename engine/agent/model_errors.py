"""A model that cannot go on until a person has mended something."""

UNAVAILABLE = "E_MODEL_UNAVAILABLE"
CONTEXT_FULL = "E_MODEL_CONTEXT"
SET_UP = UNAVAILABLE, "E_MODEL_AUTH", "E_MISSING_EXTRA"
"""Faults of the host, and not of what the model did."""
MODEL_HINT = "Give one to the agent or the host, or set REMIT_MODEL."
EXTRA_HINT = "Install remit with its `agents` extra, or run: pip install 'pydantic-ai-slim[openai,anthropic,google]'"


class ModelError(Exception):
    def __init__(self, code: str, message: str, *, of_set_up: bool = False) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.of_set_up = of_set_up or code in SET_UP
