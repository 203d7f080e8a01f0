"""The user's functions that judge a call or a submission. Like a node's, their parameters name what they read."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..errors import bad_definition


class Hook:
    """One parameter whose name is none of `offered` takes the `subject`, if there is one."""

    def __init__(self, what: str, fn: Callable[..., Any], subject: str | None, offered: Collection[str]) -> None:
        self.what = what
        self.fn = fn
        names = [subject, *offered] if subject else offered
        self.reads: dict[str, str] = {}
        """For each parameter, the name of what it is given."""
        for name, parameter in signature_of(what, fn).parameters.items():
            by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if parameter.kind is parameter.VAR_KEYWORD:
                self.reads |= {each: each for each in names if each not in self.reads.values()}
            elif by_name and name in names:
                self.reads[name] = name
            elif by_name and parameter.default is not parameter.empty:
                continue
            elif by_name and subject and subject not in self.reads.values():
                self.reads[name] = subject
            else:
                known = ", ".join(f"`{each}`" for each in names)
                raise bad_definition(f"{what}: nothing can be given for `{parameter}`.", f"It can read {known}.")

    def arguments(self, offered: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
        return {parameter: offered[name]() for parameter, name in self.reads.items()}


def hook_of(what: str, fn: Callable[..., Any] | None, subject: str | None, offered: Collection[str]) -> Hook | None:
    """Only None is no hook: `authorize=False` must not pass for one."""
    return None if fn is None else Hook(what, fn, subject, offered)


def signature_of(what: str, fn: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(fn)
    except (TypeError, ValueError):
        raise bad_definition(f"{what} cannot be {fn!r:.80}.", "Give a function with named parameters.") from None
