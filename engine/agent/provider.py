"""Ask a model for its next reply, through pydantic-ai. Nothing else in the engine imports that."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from ..artifacts import Artifact, parse
from ..errors import Transient
from ..redaction import storable
from ..runs.conversation import Conversation, Turn, as_prose
from ..runs.spending import Spent
from .prompts import ASK, BLOCKED, SUBMIT, WRAPPED, Offer
from .refusal import CONTEXT_FULL, UNAVAILABLE, Refusal

_RESPONSE = TypeAdapter(ModelResponse)
# What a later request needs, such as a provider's signatures on its reasoning. The provider's URL may hold a secret.
_KEPT = {"parts", "model_name", "provider_name", "provider_details", "provider_response_id", "finish_reason", "kind"}
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_PASSING = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
)


def named(name: str) -> Model:
    try:
        return infer_model(name)
    except (ImportError, exceptions.UserError) as error:
        raise Refusal(UNAVAILABLE, storable(f"The model {name!r} cannot be used: {error}")) from None


class Line:
    """One conversation with one model. It converts each turn once."""

    def __init__(self, model: Model, instructions: str, conversation: Conversation) -> None:
        self._model = model
        self._instructions = instructions
        self._conversation = conversation
        brief = UserPromptPart(as_prose(parse(conversation.brief or b"null")).strip() or "(The brief is empty.)")
        self._messages: list[ModelMessage] = [ModelRequest([brief], instructions=instructions)]
        # The ledger's retries take the place of the client's, which a restart would forget.
        self._settings: ModelSettings = {} if "max_retries" in model.unsupported_settings else {"max_retries": 0}

    async def reply(self, offers: Sequence[Offer], wrapped: bool) -> tuple[Artifact, Spent]:
        """Raises `Transient` or `Refusal`, with none of the client's own errors behind them: those may hold a key."""
        for turn in self._conversation.turns[len(self._messages) // 2 :]:
            self._messages += [_RESPONSE.validate_json(turn.reply), self._results(turn)]
        try:
            response = await model_request(
                self._model,
                self._messages,
                model_settings=self._settings,
                model_request_parameters=self._parameters(offers, wrapped),
            )
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            verdict = self._judged(error)
        else:
            usage = response.usage
            return _stored(response), Spent(1, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
        raise verdict

    def _results(self, turn: Turn) -> ModelRequest:
        parts = [
            ToolReturnPart(call.tool, result.content, call.id, outcome="failed" if result.failed else "success")
            for call, (_, result) in zip(turn.calls, sorted(turn.results.items()), strict=True)
        ]
        return ModelRequest(parts or [UserPromptPart(turn.reminder or "")], instructions=self._instructions)

    def _parameters(self, offers: Sequence[Offer], wrapped: bool) -> ModelRequestParameters:
        tools = [
            ToolDefinition(
                name=offer.name,
                description=offer.description,
                parameters_json_schema=offer.schema,
                kind="output" if offer.name in (SUBMIT, ASK, BLOCKED) else "function",
                outer_typed_dict_key=WRAPPED if wrapped and offer.name == SUBMIT else None,
            )
            for offer in offers
        ]
        return ModelRequestParameters(
            function_tools=[each for each in tools if each.kind == "function"],
            output_tools=[each for each in tools if each.kind == "output"],
            output_mode="tool",
            allow_text_output=False,
            instruction_parts=[InstructionPart(content=self._instructions)],
        )

    def _judged(self, error: Exception) -> Exception:
        name, status = self._conversation.model, getattr(error, "status_code", None)
        if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
            # Without the provider's words, which often quote part of the key.
            message = f"The provider of {name} refused the credentials ({status or 'no status'}). Mend them, and retry."
            return Refusal("E_MODEL_AUTH", message)
        said = storable(self._without_secrets(str(error)), 1000)
        if isinstance(error, exceptions.ModelContextWindowExceededError):
            return Refusal(CONTEXT_FULL, f"The conversation is too long for {name}; a retry begins a new one. {said}")
        lasting = isinstance(error, exceptions.ModelQuotaExceededError)
        if isinstance(error, _PASSING) or (not lasting and status and (status in (408, 409, 429) or status >= 500)):
            return Transient(f"{name} gave no reply: {said}", getattr(error, "retry_after", None))
        return Refusal("E_MODEL_REFUSED", f"{name} gave no reply: {said}")

    def _without_secrets(self, text: str) -> str:
        client = getattr(self._model, "client", None)
        secrets = [getattr(client, name, None) for name in ("api_key", "auth_token")]
        secrets += [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
        for secret in {each.strip() for each in secrets if isinstance(each, str) and len(each.strip()) >= 8}:
            text = text.replace(secret, "***")
        return text


def _stored(response: ModelResponse) -> Artifact:
    data: dict[str, Any] = _RESPONSE.dump_python(response, mode="json", include=_KEPT, exclude_none=True)
    seen: set[str] = set()
    for position, (part, stored) in enumerate(zip(response.parts, data["parts"], strict=True)):
        if isinstance(part, ToolCallPart):
            # Some servers give several calls one id, and a result could then be taken for another call's.
            stored["tool_call_id"] += f"_{position}" if part.tool_call_id in seen else ""
            seen.add(part.tool_call_id)
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    return Artifact.of(text.encode(errors="replace"))  # A model can write half of a surrogate pair.
