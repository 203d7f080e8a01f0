"""Ask a model for its next reply, through pydantic-ai. Nothing else in the engine imports that."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import TypeAdapter
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_jsonable_python

from ..artifacts import Artifact
from ..credentials import Credentials
from ..errors import Transient
from ..redaction import storable
from ..runs.agents.conversation import Conversation, Turn
from ..runs.agents.spending import Spent
from .model_errors import CONTEXT_FULL, UNAVAILABLE, ModelError
from .prompts import ASK, BLOCKED, SUBMIT, Offer, worded
from .schemas import WRAPPED, portable

_RESPONSE = TypeAdapter(ModelResponse)
# What a later request needs, such as a provider's signatures on its reasoning. The provider's URL may hold a secret.
_KEPT = {
    "kind",
    "parts",
    "finish_reason",
    "model_name",
    "canonical_system",
    "history_digest",
    "provider_name",
    "provider_details",
    "provider_response_id",
}
_PATH_KEY_CHARS_MIN = 16
"""Some gateways take their key as a segment of the path. A shorter segment is a word."""
_TOKENS_MAX = 10**9
"""Of one reply. A server's wrong count must neither overflow an account nor pay into it."""
_LASTING = (
    exceptions.ModelRequestRejectedError,
    exceptions.ContentFilterError,
    exceptions.OutputTokenLimitExceeded,
    exceptions.UserError,
    Warning,
)


def named(name: str) -> Model:
    try:
        return infer_model(name)
    except Exception as error:
        said = Credentials(os.environ).hide(str(error))
        raise ModelError(UNAVAILABLE, storable(f"The model {name!r} cannot be used: {said}")) from None


class ModelClient:
    """One conversation with one model. It converts each turn once."""

    def __init__(self, model: Model, instructions: str, conversation: Conversation) -> None:
        self._model = model
        self._instructions = instructions
        self._conversation = conversation
        self._messages: list[ModelMessage] = []
        # The ledger's retries take the place of the client's, which a restart would forget.
        self._settings: ModelSettings = {} if "max_retries" in model.unsupported_settings else {"max_retries": 0}
        self._tools: dict[str, ToolDefinition] = {}

    async def reply(self, offers: Sequence[Offer], wrapped: bool) -> tuple[Artifact, Spent]:
        """Raises `Transient` or `Refusal`, with none of the client's own errors behind them: those may hold a key."""
        self._messages = self._messages or [self._request([], 0)]
        done = len(self._messages) // 2
        for step, turn in enumerate(self._conversation.turns[done:], done + 1):
            self._messages += [_RESPONSE.validate_json(turn.reply), self._request(_results(turn), step)]
        try:
            response = await model_request(
                self._model,
                self._messages,
                model_settings=self._settings,
                model_request_parameters=self._parameters(offers, wrapped),
            )
        except Exception as error:
            if not (isinstance(error, exceptions.AgentRunError | exceptions.UserError) or self._has_client):
                raise  # From a model that is the user's own code.
            verdict = self._judged(error)
        else:
            counts = response.usage.input_tokens, response.usage.output_tokens
            read, written = (min(max(0, count), _TOKENS_MAX) for count in counts)
            return _stored(response), Spent(1, input_tokens=read, output_tokens=written)
        raise verdict

    def _request(self, results: Sequence[ModelRequestPart], step: int) -> ModelRequest:
        is_member = "member" in self._conversation.began
        told = [UserPromptPart(worded(each, is_member)) for each in self._conversation.told.get(step, ())]
        return ModelRequest([*results, *told], instructions=self._instructions)

    def _parameters(self, offers: Sequence[Offer], wrapped: bool) -> ModelRequestParameters:
        for offer in (each for each in offers if each.name not in self._tools):
            self._tools[offer.name] = ToolDefinition(
                name=offer.name,
                description=offer.description,
                parameters_json_schema=portable(offer.schema),
                kind="output" if offer.name in (SUBMIT, ASK, BLOCKED) else "function",
                outer_typed_dict_key=WRAPPED if wrapped and offer.name == SUBMIT else None,
            )
        tools = [self._tools[offer.name] for offer in offers]
        return ModelRequestParameters(
            function_tools=[each for each in tools if each.kind == "function"],
            output_tools=[each for each in tools if each.kind == "output"],
            output_mode="tool",
            allow_text_output=False,
            instruction_parts=[InstructionPart(content=self._instructions)],
        )

    @property
    def _has_client(self) -> bool:
        return any(model.provider for model in _within(self._model))

    def _judged(self, error: Exception) -> Exception:
        if isinstance(error, exceptions.FallbackExceptionGroup):  # While one of its models may recover, it may.
            verdicts = [self._judged(each) for each in cast("Sequence[Exception]", error.exceptions)]
            return next((each for each in verdicts if isinstance(each, Transient)), verdicts[0])
        name, status = self._conversation.model, getattr(error, "status_code", None)
        if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
            # Without the provider's words, which often quote part of the key.
            message = f"The provider of {name} refused the credentials ({status or 'no status'}). Mend them, and retry."
            return ModelError("E_MODEL_AUTH", message)
        said = str(error) if isinstance(error, exceptions.AgentRunError) else f"{type(error).__name__}: {error}"
        secrets = [each for model in _within(self._model) for each in _secrets(model) if isinstance(each, str)]
        said = storable(Credentials(os.environ, secrets).hide(said), 1000)
        if isinstance(error, exceptions.ModelContextWindowExceededError):
            return ModelError(
                CONTEXT_FULL, f"The conversation is too long for {name}; a retry begins a new one. {said}"
            )
        passing = status in (408, 409, 429) or status >= 500 if status else not isinstance(error, _LASTING)
        of_set_up = status in (402, 404) or isinstance(error, exceptions.ModelQuotaExceededError)
        if of_set_up or not passing:
            return ModelError("E_MODEL_REFUSED", f"{name} gave no reply: {said}", of_set_up=of_set_up)
        # That includes an answer which cannot be read, such as a proxy's page: the clients raise anything for those.
        return Transient(f"{name} gave no reply: {said}", getattr(error, "retry_after", None))


def _results(turn: Turn) -> list[ModelRequestPart]:
    if turn.reminder:
        return [UserPromptPart(turn.reminder)]
    return [
        ToolReturnPart(call.tool, result.content, call.id, outcome="failed" if result.failed else "success")
        for call, (_, result) in zip(turn.calls, sorted(turn.results.items()), strict=True)
    ]


def _within(model: Model) -> Iterator[Model]:
    """The model, and those that it wraps or falls back on."""
    yield model
    for inner in filter(None, [vars(model).get("wrapped"), *getattr(model, "models", ())]):
        yield from _within(inner)


def _secrets(model: Model) -> Iterator[object]:
    """Whatever a server was sent that may be a key, since it may quote that in an error."""
    if not (provider := model.provider):
        return
    client = getattr(provider.client, "_api_client", provider.client)  # Gemini's keeps its key a level down.
    yield from (getattr(client, name, None) for name in ("api_key", "auth_token"))
    yield from getattr(client, "_custom_headers", {}).values()
    yield from (model.settings or {}).get("extra_headers", {}).values()
    url = urlsplit(str(getattr(client, "base_url", None) or provider.base_url))
    yield from (unquote(each) for each in (url.username, url.password) if each)
    yield from (value for _, value in parse_qsl(url.query))
    yield from (unquote(segment) for segment in url.path.split("/") if len(segment) >= _PATH_KEY_CHARS_MIN)


def _stored(response: ModelResponse) -> Artifact:
    for part in response.parts:
        if isinstance(part, ToolCallPart) and isinstance(part.args, dict):  # pydantic refuses half a pair in a key.
            given = json.dumps(part.args, ensure_ascii=False, default=to_jsonable_python)
            part.args = json.loads(given.encode(errors="replace"))
    data: dict[str, Any] = _RESPONSE.dump_python(response, mode="json", include=_KEPT, exclude_none=True)
    seen: set[str] = set()
    for position, (part, stored) in enumerate(zip(response.parts, data["parts"], strict=True)):
        if isinstance(part, ToolCallPart):
            # Some servers give several calls one id, and a result could then be taken for another call's.
            stored["tool_call_id"] += f"_{position}" if part.tool_call_id in seen else ""
            seen.add(part.tool_call_id)
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    return Artifact.of(text.encode(errors="replace"))  # A model can write half of a surrogate pair.
