"""A model that follows a script, for tests that need no key and no network."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from pydantic_core import to_jsonable_python

from ..engine.agent.model_errors import EXTRA_HINT
from ..engine.agent.prompts import MEMBER_RULES, SUBMIT
from ..engine.errors import RemitError

try:
    from pydantic_ai.messages import (
        ModelMessage,
        ModelResponse,
        ModelResponsePart,
        TextPart,
        ToolCallPart,
        ToolReturnPart,
    )
    from pydantic_ai.models import Model, ModelRequestParameters
    from pydantic_ai.settings import ModelSettings
    from pydantic_ai.usage import RequestUsage
except ImportError:
    raise RemitError("E_MISSING_EXTRA", "A scripted model needs pydantic-ai.", EXTRA_HINT) from None


class Call:
    """Call a tool, given itself or by name. The engine's own are `ask`, `declare_blocked` and `read_page`."""

    def __init__(self, tool: Callable[..., Any] | str, /, **arguments: Any) -> None:
        self.tool: str = tool if isinstance(tool, str) else getattr(tool, "name", None) or tool.__name__
        self.arguments = arguments


@dataclass(frozen=True)
class Submit:
    """Hand in a value. A function is first called with the ids of the evidence so far, in order, to cite them."""

    value: Any


Reply = Call | Submit | str | Sequence[Call | Submit | str]
Script = Iterable[Reply | Callable[[list[str]], Reply]]


class ScriptedModel(Model):
    """Gives each conversation its replies in order: a `Call`, a `Submit`, prose, or a list of those as one reply.

    A reply may also be a function of the evidence ids that gives one. The model keeps no place of its own, so a
    conversation goes on rightly after a restart. Each reply costs `tokens`, in and out. For a team, give a dict: a
    script for each member's name, which runs through all that member's turns. Where the script depends on the
    brief, give a function of that, as JSON data.
    """

    def __init__(
        self, replies: Script | Mapping[str, Script] | Callable[[Any], Script], tokens: tuple[int, int] = (10, 5)
    ) -> None:
        super().__init__()
        self._for_brief = replies if callable(replies) else None
        given = () if callable(replies) else replies
        by_member = cast("Mapping[str, Script]", given if isinstance(given, Mapping) else {"": given})
        self._scripts = {name: list(script) for name, script in by_member.items()}
        self._tokens = tokens
        self.requests: list[list[ModelMessage]] = []
        """The messages of each request that it has had."""

    @property
    def model_name(self) -> str:
        return "scripted"

    @property
    def system(self) -> str:
        return "remit"

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self.requests.append(list(messages))
        rules = str(getattr(messages[-1], "instructions", "")).rpartition("\n\n")[2]
        member = next((name for name in self._scripts if rules.startswith(MEMBER_RULES.format(name=name))), "")
        script = list(self._for_brief(_brief(messages))) if self._for_brief else self._scripts.get(member, [])
        if (step := len(messages) // 2) >= len(script):
            told = "; ".join(str(getattr(part, "content", "")) for part in messages[-1].parts)
            raise AssertionError(f"The script has no reply {step + 1}. The model was last told: {told:.1000}")
        reply = script[step]
        reply = reply(_evidence(messages)) if callable(reply) else reply
        parts: list[ModelResponsePart] = []
        for position, move in enumerate([reply] if isinstance(reply, Call | Submit | str) else reply):
            id = f"call_{step}_{position}"
            if isinstance(move, str):
                parts.append(TextPart(move))
            elif isinstance(move, Call):
                parts.append(ToolCallPart(move.tool, to_jsonable_python(move.arguments), id))
            else:
                value = to_jsonable_python(move.value(_evidence(messages)) if callable(move.value) else move.value)
                key = model_request_parameters.output_tools[0].outer_typed_dict_key
                parts.append(ToolCallPart(SUBMIT, {key: value} if key else value, id))
        usage = RequestUsage(input_tokens=self._tokens[0], output_tokens=self._tokens[1])
        return ModelResponse(parts, usage=usage, model_name=self.model_name)


def _brief(messages: list[ModelMessage]) -> Any:
    text = str(getattr(messages[0].parts[0], "content", ""))
    try:
        return json.loads(text)
    except ValueError:  # A brief that is text is sent as it is.
        return text


def _evidence(messages: list[ModelMessage]) -> list[str]:
    results = [part.content for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]
    return [cast("str", each["evidence"]) for each in results if isinstance(each, dict) and "evidence" in each]
