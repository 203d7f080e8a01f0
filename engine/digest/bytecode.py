"""Read compiled code, for when its source is missing or in doubt."""

import dis
import inspect
from collections.abc import Iterator
from types import CodeType

from .scopes import Dotted, Import, Use
from .syntax import literal

_CALLING_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def nested(code: CodeType) -> Iterator[CodeType]:
    """Give `code` and all the code defined inside it."""
    pending = [code]
    while pending:
        yield (code := pending.pop())
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def shape(code: CodeType) -> list[object]:
    """Describe what `code` does, without its file, lines or docstring."""
    return [
        (
            (each.co_name, each.co_argcount, each.co_posonlyargcount, each.co_kwonlyargcount),
            (each.co_flags & _CALLING_FLAGS, each.co_exceptiontable),
            (each.co_names, each.co_varnames, each.co_freevars, each.co_cellvars),
            [(step.opname, _operand(each, step)) for step in dis.get_instructions(each)],
        )
        for each in nested(code)
    ]


def names(code: CodeType) -> list[Use]:
    """List what `code` imports, and the globals and cells that it reads but does not assign."""
    read: list[Dotted] = []
    imported: set[Use] = set()
    assigned: set[str] = set()
    for each in nested(code):
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        in_chain = False
        for index, step in enumerate(steps):
            if in_chain and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                read[-1] += (step.argval,)
                continue
            is_cell = step.opname == "LOAD_DEREF" and step.argval in code.co_freevars
            if in_chain := is_cell or step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                read.append((step.argval,))
            elif step.opname == "STORE_GLOBAL":
                assigned.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                origin = Import(steps[index - 2].argval, tuple(str(step.argval).split(".")) if step.argval else ())
                taken: Dotted = steps[index - 1].argval or ()
                imported.update([Use((name,), (origin.then((name,)),)) for name in taken] or [Use(("",), (origin,))])
    return sorted(imported | {Use(name) for name in read if name[0] not in assigned})


def _operand(code: CodeType, step: dis.Instruction) -> object:
    if step.arg is None or step.opcode not in dis.hasconst:
        return step.arg
    constant = code.co_consts[step.arg]
    return constant.co_name if isinstance(constant, CodeType) else literal(constant)
