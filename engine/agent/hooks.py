"""The user's functions that judge a call or a submission. Like a node's, their parameters name what they read."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..errors import bad_definition


class Hook:
    """A parameter whose name is none of `offered` takes the `subject`."""

    def __init__(self, what: str, fn: Callable[..., Any], subject: str, offered: Collection[str]) -> None:
        if not callable(fn):
            raise bad_definition(f"{what} cannot be {fn!r:.80}.", "Give a function.")
        self.what = what
        self.fn = fn
        self.subject = subject
        self.reads: dict[str, str] = {}
        """For each parameter, the name of what it is given."""
        for name, parameter in inspect.signature(fn).parameters.items():
            by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if parameter.kind is parameter.VAR_KEYWORD:
                self.reads |= {each: each for each in (subject, *offered) if each not in self.reads.values()}
            elif by_name and name in (subject, *offered):
                self.reads[name] = name
            elif by_name and parameter.default is not parameter.empty:
                continue
            elif by_name and subject not in self.reads.values():
                self.reads[name] = subject
            else:
                known = ", ".join(f"`{each}`" for each in (subject, *offered))
                raise bad_definition(f"{what}: nothing can be given for `{parameter}`.", f"It can read {known}.")

    def arguments(self, offered: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
        return {parameter: offered[name]() for parameter, name in self.reads.items()}
