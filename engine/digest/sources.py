"""Keep each module's source as it was when the module was loaded."""

import ast
import inspect
import linecache
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, FunctionType

from .bytecode import nested, shape
from .objects import functions_in, is_a, members
from .outline import Outline, Statement
from .project import Namespace, file_of
from .scopes import Function


class Source:
    """One file or notebook cell. Its outline is empty if the text is missing, or is not what was loaded."""

    def __init__(self, filename: str, text: str, namespace: Namespace, path: Path | None) -> None:
        self.filename = filename
        self.text = text
        self.namespace = namespace
        self.path = path
        self.spec = namespace.get("__spec__")
        self.running = _running(namespace, filename)
        self.located: dict[object, Path | None] = {}
        self.imported: dict[Path, Source] = {}
        self.met: dict[CodeType, CodeType] = {}
        # Other loaders, such as pytest's and a notebook's, compile something other than the text as it stands.
        self._checked = type(namespace.get("__loader__")) in (SourceFileLoader, type(None)) and _is_file(filename)
        self.outline = Outline(ast.Module([], []))
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
            outline = Outline(ast.parse(text))
            if not self._checked or self._is_loaded(outline):
                self.outline = outline

    @property
    def reloaded(self) -> bool:
        return self.namespace.get("__spec__") is not self.spec

    @property
    def is_cell(self) -> bool:
        if "__file__" in self.namespace:
            return self.filename != self.namespace["__file__"]
        return not _is_file(self.filename)

    def function(self, code: CodeType) -> tuple[Statement, Function] | None:
        twin = self._twin(code) if self._checked and self.outline.statements else code
        return self.outline.function(twin) if twin else None

    @cached_property
    def _compiled(self) -> dict[CodeType, CodeType]:
        with warnings.catch_warnings(action="ignore"):
            return {code: code for code in nested(compile(self.text, self.filename, "exec", dont_inherit=True))}

    def _twin(self, code: CodeType) -> CodeType | None:
        """Find what the text compiles to in place of `code`, though it may have moved to other lines."""
        namesakes = (each for each in self._compiled if each.co_qualname == code.co_qualname)
        return self._compiled.get(code) or next((each for each in namesakes if shape(each) == shape(code)), None)

    def _is_loaded(self, outline: Outline) -> bool:
        if self.running:
            return self._twin(self.running) is not None
        if not all(self._twin(code) for code in self._loaded_code(outline)):
            return False
        self._restore_constants(outline)
        return True

    def _loaded_code(self, outline: Outline) -> Iterator[CodeType]:
        # A reload leaves behind the names that the new text no longer binds.
        for name in outline.bindings.keys() & self.namespace.keys():
            value = self.namespace[name]
            for member in members(value).values() if is_a(value, type) else [value]:
                for function in functions_in(member):
                    if function.__globals__ is self.namespace and function.__code__.co_filename == self.filename:
                        yield function.__code__

    def _restore_constants(self, outline: Outline) -> None:
        """Put the loaded value back into each `NAME = literal` that has been edited since."""
        for name, bindings in outline.bindings.items():
            match bindings:
                case [Statement(node=ast.Assign(targets=[ast.Name()]) | ast.AnnAssign() as node)] if node.value:
                    written, loaded = _scalar(node.value), self.namespace.get(name)
                    edited = written is not None and type(loaded) in _SCALARS and loaded != written
                    if edited and not _is_variable(name, outline):
                        node.value = ast.parse(repr(loaded), mode="eval").body
                case _:
                    pass


_SCALARS = (bool, int, float, str, bytes)

# Each entry holds the objects whose ids are its key, so that those ids are never reused.
_latest: dict[tuple[int, str], Source] = {}
_by_code: dict[tuple[int, int], tuple[CodeType, Source]] = {}


def of_module(namespace: Namespace, filename: str | None = None) -> Source:
    filename = filename or str(namespace.get("__file__") or "<string>")
    known = _latest.get((id(namespace), filename))
    if known is None or known.reloaded or _running(namespace, filename) not in (None, known.running):
        known = Source(filename, _read(filename, namespace), namespace, file_of(namespace))
        _latest[id(namespace), filename] = known
    return known


def of_function(function: FunctionType) -> Source:
    code, namespace = function.__code__, function.__globals__
    key = id(namespace), id(code)
    if key not in _by_code:
        source = of_module(namespace, code.co_filename)
        # Either is a sign that the file was executed again in the same namespace.
        again = source.met.setdefault(code, code) is not code or not source.function(code)
        if again and (text := _read(source.filename, namespace)) != source.text:
            fresh = Source(source.filename, text, namespace, source.path)
            if fresh.function(code):
                source = _latest[id(namespace), source.filename] = fresh
        _by_code[key] = code, source
    return _by_code[key][1]


def of_file(path: Path) -> Source:
    """Read a module that has not been imported."""
    return Source(str(path), _read(str(path), {}), {}, path)


def namespaces() -> list[Namespace]:
    """List the modules seen so far, newest first, which `sys.modules` may never have held."""
    return [source.namespace for source in reversed(list(_latest.values()))]


def _read(filename: str, namespace: Namespace) -> str:
    if filename in ("<string>", "<stdin>"):
        # Unrelated pieces of code share these names.
        return ""
    try:
        return decode_source(Path(filename).read_bytes())
    except OSError:
        return "".join(linecache.getlines(filename, namespace))
    except (SyntaxError, ValueError):
        return ""


def _is_file(filename: str) -> bool:
    return not filename.startswith("<") and Path(filename).is_file()


def _running(namespace: Namespace, filename: str) -> CodeType | None:
    """Find the module's own code, if it is being executed now."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals is namespace and (frame.f_code.co_name, frame.f_code.co_filename) == ("<module>", filename):
            return frame.f_code
        frame = frame.f_back
    return None


def _scalar(node: ast.expr) -> object:
    operand = node.operand if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) else node
    return ast.literal_eval(node) if isinstance(operand, ast.Constant) else None


def _is_variable(name: str, outline: Outline) -> bool:
    nodes = (node for statement in outline.statements for node in statement.nodes)
    return any(isinstance(node, ast.Global) and name in node.names for node in nodes)
