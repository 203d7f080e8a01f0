"""What changes a workflow's digest, and what does not."""

import ast
import importlib
import importlib.util
import json
import linecache
import os
import py_compile
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

SAMPLES = Path(__file__).parent / "digest_samples"
PYTHONS = [sys.executable, *filter(None, os.environ.get("REMIT_TEST_PYTHONS", "").split(os.pathsep))]

HEAD = """\
import dataclasses, enum, functools, os, typing
from pydantic import BaseModel, Field, SecretStr
from remit.engine import Retry, Workflow
wf = Workflow("w")
"""
NODE = "\n@wf.node\ndef step():\n    return {}\n"
HOLD = "def hold(value):\n    return lambda: value\nwf.node(hold({}), id='step')\n"


class Projects:
    """Writes each project into a folder of its own, and imports it as a new process would."""

    def __init__(self, root):
        self.root = root
        self.folder = None
        self.count = 0

    def write(self, files):
        self.close()
        self.count += 1
        self.folder = self.root / str(self.count)
        for name, text in ({"app.py": files} if isinstance(files, str) else files).items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text((HEAD if path.name == "app.py" else "") + dedent(text), encoding="utf-8")
        sys.path.insert(0, str(self.folder))
        return self.folder

    def load(self, files, module=None):
        self.write(files)
        return importlib.import_module(module or ("pkg.app" if "pkg/app.py" in files else "app"))

    def digest(self, files):
        return self.load(files).wf.digest

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def close(self):
        sys.path[:] = [entry for entry in sys.path if not entry.startswith(str(self.root))]
        for name in sys.modules.keys() & {"app", "helpers", "rates", "pkg", "library"}:
            for each in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[each]


@pytest.fixture
def projects(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    projects = Projects(tmp_path)
    yield projects
    projects.close()


def variants(files):
    """Read `«old¦new»` as the two sides of an edit."""
    files = {"app.py": files} if isinstance(files, str) else files
    for side in (0, 1):
        yield {name: _choose(dedent(text), side) for name, text in files.items()}


def _choose(text, side):
    first, *edits = text.split("«")
    return first + "".join(edit.split("»")[0].split("¦")[side] + edit.split("»")[1] for edit in edits)


def python(*arguments, cwd, executable=sys.executable, **environment):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    done = subprocess.run([executable, *arguments], cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def helped(app, helpers="def rate(): return «1¦2»"):
    return {"app.py": app, "helpers.py": helpers}


COUNTS = {
    "the body": NODE.format("«1¦2»"),
    "the type of a literal": NODE.format("«1¦1.0»"),
    "a format": NODE.format("f'{1:«>¦<»3}'"),
    "a condition": "wf.node(lambda: 1, id='a', when=lambda: «True¦False»)",
    "the second lambda on a line": "fs = (lambda: 1, lambda: «2¦3»); wf.node(fs[1], id='a')",
    "which lambda of a line": "fs = (lambda: 1, lambda: 2); wf.node(fs[«0¦1»], id='a')",
    "a helper's helper": "def a(): return b()\ndef b(): return a() + «1¦2»" + NODE.format("a()"),
    "a helper defined further down": NODE.format("a()") + "def a(): return «1¦2»",
    "a constant": "A = «1¦2»\nB = [A]" + NODE.format("B"),
    "a default": "A = «1¦2»\ndef a(x=A): return x" + NODE.format("a()"),
    "an item assigned later": "T = {}\nT['a'] = «1¦2»" + NODE.format("T"),
    "an update": "T = {}\nfor k in 'ab':\n    T.update({k: «1¦2»})" + NODE.format("T"),
    "a guarded binding": "try:\n    A = 1\nexcept OSError:\n    A = «2¦3»" + NODE.format("A"),
    "a registered overload": "@functools.singledispatch\ndef a(x): ...\n@a.register\ndef _(x: int): return «1¦2»"
    + NODE.format("a(1)"),
    "a handler that a decorator files": """
        T = {}
        def handles(kind):
            def file(function):
                T[kind] = function
                return function
            return file
        @handles("a")
        def handler(): return «1¦2»
        wf.node(lambda: T["a"](), id="a")
    """,
    "a global beside a comprehension's variable": "x = «1¦2»" + NODE.format("[x for x in range(x)]"),
    "a global beside a class attribute": "x = «1¦2»\nclass A:\n    x = x" + NODE.format("A.x"),
    "a node that is called": "@wf.node\ndef a(): return «1¦2»\nwf = Workflow('v')" + NODE.format("a()"),
    "a quoted type": "class A(BaseModel):\n    b: 'list[B]'\nclass B(BaseModel):\n    x: «int¦str»" + NODE.format("A"),
    "the input type": "class A(BaseModel):\n    x: «int¦str»\nwf = Workflow('w', input=list[A])" + NODE.format(1),
    "a constraint": "wf = Workflow('w', input=typing.Annotated[int, Field(gt=«1¦2»)])" + NODE.format(1),
    "a local model": """
        def model(most):
            class A(BaseModel):
                x: int = Field(le=most)
            return A
        wf = Workflow("w", input=model(«1¦2»))
        wf.node(lambda: 1, id="a")
    """,
    "a contract's attribute": "class C:\n    def __init__(self, n): self.n = n\nwf = Workflow('w', contract=C(«1¦2»))"
    + NODE.format(1),
    "a decorator's argument": """
        def times(n):
            return lambda f: functools.wraps(f)(lambda: f() * n)
        @wf.node
        @times(«2¦3»)
        def step(): return 1
    """,
    "a function inside a library's wrapper": "@wf.node\n@functools.cache\ndef step(): return «1¦2»",
    "a partial's argument": "def a(n): return n\nwf.node(functools.partial(a, «1¦2»), id='a')",
    "a loop's value": "for n in [«1¦2»]:\n    wf.node(functools.partial(lambda n=n: n, 0), id='a')",
    "a bound method's object": "class A:\n    def run(self): return self.n\na = A(); a.n = «1¦2»\nwf.node(a.run)",
    "a callable's other method": "class A:\n    def __call__(self): return self.b()\n    def b(self): return «1¦2»\n"
    "wf.node(A(), id='a')",
    "a closure's number": HOLD.format("«1¦True»"),
    "a closure's function": HOLD.format("lambda: «1¦2»"),
    "a closure's set": HOLD.format("frozenset({'a', ('b', «1¦2»)})"),
    "a closure's frozen model": "class A(BaseModel, frozen=True):\n    x: int\n" + HOLD.format("A(x=«1¦2»)"),
    "a closure's frozen dataclass": "@dataclasses.dataclass(frozen=True)\nclass A:\n    x: int\n"
    + HOLD.format("A(«1¦2»)"),
    "a closure's class": "class A:\n    def b(self): return «1¦2»\n" + HOLD.format("A()"),
    "a name that no statement binds": "globals()['A'] = «1¦2»" + NODE.format("A"),
    "a library's name": "from math import «floor¦ceil» as f" + NODE.format("f(1)"),
    "a module's attribute": helped("import helpers" + NODE.format("helpers.rate()")),
    "an imported name": helped("from helpers import rate as r" + NODE.format("r()")),
    "a star import": helped("from helpers import *" + NODE.format("rate()")),
    "a whole module": helped("import helpers" + NODE.format("getattr(helpers, 'rate')()")),
    "a local import": helped("@wf.node\ndef step():\n    from helpers import rate\n    return rate()"),
    "an enclosing import": helped("def add():\n    import helpers\n    wf.node(lambda: helpers.rate(), id='a')\nadd()"),
    "an imported table's change": helped("import helpers\nhelpers.T['a'] = «1¦2»" + NODE.format("helpers.T"), "T = {}"),
    "a re-export": {
        "pkg/app.py": "from . import rate" + NODE.format("rate()"),
        "pkg/__init__.py": "from .rate import rate",
        "pkg/rate.py": "def rate(): return «1¦2»",
    },
    "a namespace package": {
        "pkg/app.py": "import pkg.deep.rates" + NODE.format("pkg.deep.rates.RATE"),
        "pkg/deep/rates.py": "RATE = «1¦2»",
    },
    "a package beside a lone module": {
        "app.py": "import rates" + NODE.format("rates.euro.RATE"),
        "rates/__init__.py": "from . import euro",
        "rates/euro.py": "RATE = «1¦2»",
    },
    "the project of a function handed in": {
        "pkg/app.py": "from library import step\nwf.node(step)",
        "library.py": "def step(): return rate()\ndef rate(): return «1¦2»",
    },
}

DOES_NOT_COUNT = {
    "comments and layout": NODE.format("«[1, 'a']¦[  # why\n0x1, (\"a\"),\n]»"),
    "docstrings": "class A:\n    «pass¦'What it is.'»\n@wf.node\ndef step():\n    «¦'Why.'; »return A",
    "options": "«@wf.node¦@wf.node(title='Step', timeout=5, retry=Retry(attempts=9))»\ndef step(): return 1",
    "a called node's options": "@wf.node(timeout=«1¦2»)\ndef a(): return 1" + NODE.format("a()"),
    "an assigned node's options": "a = wf.node(lambda: 1, id='a', timeout=«1¦2»)" + NODE.format("a()"),
    "the statement around a lambda": "wf.node(lambda: 1, id='a', timeout=«1¦2»)",
    "another lambda on the line": "fs = (lambda: «1¦3», lambda: 2); wf.node(fs[1], id='a')",
    "the lambda around a lambda": "wf.node((lambda «a¦b»: lambda: 1)(0), id='a')",
    "code that is not reached": "def a(): return «1¦2»" + NODE.format(1),
    "a global that a local hides": "x = «1¦2»" + NODE.format("[x for x in ()], lambda x: x"),
    "a global that a field hides": "x = «1¦2»\nclass A:\n    x: int = 0\n    y = x" + NODE.format("A"),
    "a global that a literal spells": "x = «1¦2»\n@wf.node\ndef step() -> typing.Literal['x']: return 'x'",
    "the main block": "A = 1\nif __name__ == '__main__':\n    A = «2¦3»" + NODE.format("A"),
    "a call to a library": "os.getenv('«A¦B»')" + NODE.format("os.sep"),
    "another alias": "from math import floor«¦, ceil»" + NODE.format("floor(1)"),
    "another import for type checkers": "if typing.TYPE_CHECKING:\n    from math import floor«¦, ceil»"
    + NODE.format("floor"),
    "a workflow that is named": "other = Workflow('«a¦b»')" + NODE.format("other.id"),
    "a workflow that is bound after the freeze": NODE.format("other.id") + "other = Workflow(wf.digest and '«a¦b»')",
    "a list's contents at run time": "CALLS = []\ndef call(): CALLS.append(1)\n«¦call()»" + NODE.format("CALLS"),
    "a counter's value at run time": helped(
        "import helpers\n«¦helpers.count()»" + NODE.format("helpers.N"), "N = 0\ndef count():\n    global N\n    N += 1"
    ),
    "a cell's value at run time": """
        def make():
            calls = 0
            def step():
                nonlocal calls
                calls += 1
            return step
        step = wf.node(make())
        «¦step()»
    """,
    "a closure's list": HOLD.format("[«1¦2»]"),
    "a closure's path": "import pathlib\n" + HOLD.format("pathlib.Path('«a¦b»')"),
    "a closure's secret": HOLD.format("SecretStr('«a¦b»')"),
    "a frozen model's secret": "class A(BaseModel, frozen=True):\n    x: SecretStr\n" + HOLD.format("A(x='«a¦b»')"),
    "a closure's mutable object": "class A: ...\na = A(); a.n = «1¦2»\n" + HOLD.format("a"),
    "a lazy proxy": "class A:\n    __class__ = property(lambda self: 1 / 0)\n" + HOLD.format("A()«¦ »"),
    "how a type is spelt": "wf = Workflow('w', input=«typing.Optional[typing.List[int]]¦None | list[int]»)"
    + NODE.format(1),
    "a module's other function": helped(
        "import helpers" + NODE.format("helpers.rate()"), "def rate(): return 1\ndef other(): return «1¦2»"
    ),
    "which module holds a helper": {
        "app.py": "«from helpers import rate¦def rate(): return 1»" + NODE.format("rate()"),
        "helpers.py": "def rate(): return 1",
    },
    "whether a local import has happened": helped(
        "«¦import helpers»\n@wf.node\ndef step():\n    import helpers\n    return helpers.rate()",
        "def rate(): return 1",
    ),
    "a library's code": {
        "pkg/app.py": "import library" + NODE.format("library.rate()"),
        "library.py": "def rate(): return «1¦2»",
    },
    "a virtual environment beneath": {
        "app.py": "import sys\nsys.path.append(os.path.dirname(__file__) + '/env/lib')\nimport library"
        + NODE.format("library.RATE"),
        "env/lib/library.py": "RATE = «1¦2»",
    },
    "another distribution beside": {
        "app.py": "import library" + NODE.format("library.RATE"),
        "library.py": "RATE = «1¦2»",
        "app-1.dist-info/RECORD": "app.py,,",
        "library-1.dist-info/RECORD": "library.py,,",
    },
}


@pytest.mark.parametrize("edit", COUNTS)
def test_digest_changes_with(projects, edit):
    before, after = map(projects.digest, variants(COUNTS[edit]))
    assert before != after
    assert before == projects.digest(next(variants(COUNTS[edit])))


@pytest.mark.parametrize("edit", DOES_NOT_COUNT)
def test_digest_does_not_change_with(projects, edit):
    before, after = map(projects.digest, variants(DOES_NOT_COUNT[edit]))
    assert before == after


def test_editing_a_node_leaves_the_digest_of_one_that_reads_its_output(projects):
    app = "@wf.node\ndef a(): return «1¦2»\n@wf.node\ndef b(a): return a"
    before, after = map(projects.load, variants(app))
    assert before.wf.digest != after.wf.digest
    assert before.a.digest != after.a.digest
    assert before.b.digest == after.b.digest


def test_environment_is_not_digested(projects, monkeypatch):
    digests = set()
    for url in ("a", "b"):
        monkeypatch.setenv("SHOP_URL", url)
        digests.add(
            projects.digest("URL = os.environ['SHOP_URL']\ndef a(u=URL): ..." + NODE.format("URL, a, __file__"))
        )
    assert len(digests) == 1


def test_module_that_is_imported_only_by_a_node_is_not_imported_by_the_digest(projects):
    assert projects.digest(helped("@wf.node\ndef step():\n    import helpers\n    return helpers.A", "A = 1 / 0"))
    assert "helpers" not in sys.modules


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    ],
    ids=["bom", "crlf", "latin-1"],
)
def test_encoding_of_the_file_does_not_count(projects, encode):
    app = NODE.format("'''é\n'''") + "fs = ('é', lambda: 1, lambda: 2); wf.node(fs[2], id='a')\n"
    clean = projects.digest(app)
    (projects.write(app) / "app.py").write_bytes(encode(HEAD + app))
    assert importlib.import_module("app").wf.digest == clean


def test_long_chains_are_digested(projects):
    chain = "".join(f"def f{n}(): return f{n + 1}()\n" for n in range(1200))
    app = chain + "def f1200(): return " + " + ".join(["os.sep"] * 600) + " + '«a¦b»'" + NODE.format("f0()")
    before, after = map(projects.digest, variants(app))
    assert before != after


def test_largest_workflow_is_digested_quickly(projects):
    app = "".join(f"@wf.node\ndef step{n}(): return os.sep * {n}\n" for n in range(256))
    started = time.process_time()
    projects.digest(app)
    assert time.process_time() - started < 3


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.integers(0, 90), st.sampled_from(["", "# note", "    # def f(): é", "\f"])))
def test_reformatting_never_changes_a_digest(projects, extra):
    lines = ast.unparse(ast.parse((SAMPLES / "shop.py").read_text(encoding="utf-8"))).splitlines()
    text = "".join(f"{extra[n]}\n{line}\n" if n in extra else f"{line}\n" for n, line in enumerate(lines))
    files = {"rates.py": text.replace("import pricing", "import helpers as pricing")}
    files["helpers.py"] = (SAMPLES / "pricing.py").read_text()
    assert projects.load(files, "rates").wf.digest == json.loads((SAMPLES / "golden.json").read_text())["workflow"]


@pytest.mark.parametrize("executable", PYTHONS)
def test_digests_are_the_recorded_ones(executable, tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "elsewhere")
    printed = python("shop.py", cwd=folder, executable=executable, PYTHONHASHSEED="random")
    assert json.loads(printed) == json.loads((SAMPLES / "golden.json").read_text())


def test_every_way_of_loading_a_module_agrees(projects):
    app = """
        from pkg import helpers
        class Order(BaseModel):
            cents: int
        wf = Workflow("w", input=Order)
        @wf.node
        def step(requirement: Order) -> helpers.Price:
            from pkg.app import Order as Again
            return helpers.Price(cents=Again(cents=1).cents)
        if __name__ == "__main__":
            print(wf.digest)
    """
    helpers = "import pydantic\nclass Price(pydantic.BaseModel):\n    cents: int"
    files = {"pkg/__init__.py": "", "pkg/app.py": app, "pkg/helpers.py": helpers}
    digests = {projects.digest(files)}

    folder = projects.write(files)
    digests.add(python("-m", "pkg.app", cwd=folder).strip())
    digests.add(python("pkg/app.py", cwd=folder, PYTHONPATH=str(folder)).strip())
    digests.add(runpy.run_path(str(folder / "pkg/app.py"))["wf"].digest)
    spec = importlib.util.spec_from_file_location("unlisted", folder / "pkg/app.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert digests == {module.wf.digest}


LOADED = helped(
    "import helpers\n@wf.node\ndef step(): return later() + 10\ndef later(): return helpers.rate() + 20",
    "RATE = 30\nTABLE = {'a': 40}\ndef rate(): return RATE + TABLE['a'] + 50",
)


def test_files_edited_after_loading_do_not_count(projects):
    expected = projects.digest(LOADED)
    app = projects.load(LOADED)
    projects.edit("app.py", "20", "21")
    projects.edit("helpers.py", "40", "41")
    projects.close()
    assert app.wf.digest == expected


@pytest.mark.parametrize(("old", "new"), [("30", "31"), ("RATE = ", "# Moves every line.\nRATE = ")])
def test_constant_or_comment_edited_before_the_workflow_is_made_does_not_count(projects, old, new):
    expected = projects.digest(LOADED)
    projects.load(LOADED, "helpers")
    projects.edit("helpers.py", old, new)
    assert importlib.import_module("app").wf.digest == expected


@pytest.mark.parametrize("new", ["51", "("])
def test_function_edited_before_the_workflow_is_made_is_digested_as_loaded(projects, new):
    def digest(loaded, on_disk):
        projects.load(LOADED | {"helpers.py": LOADED["helpers.py"].replace("50", loaded)}, "helpers")
        projects.edit("helpers.py", loaded, on_disk)
        return importlib.import_module("app").wf.digest

    assert digest("50", new) == digest("50", "52") != digest("53", new)


def test_stale_bytecode_is_not_taken_for_the_edited_source(projects):
    edited = projects.digest(NODE.format(22))
    folder = projects.write(NODE.format(11))
    py_compile.compile(folder / "app.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    projects.edit("app.py", "11", "22")
    app = importlib.import_module("app")
    assert app.step() == 11
    assert app.wf.digest != edited


def test_reload_gives_the_new_digest_and_leaves_the_old(projects):
    old, new = map(projects.digest, (LOADED, LOADED | {"helpers.py": LOADED["helpers.py"].replace("40", "41")}))
    app = projects.load(LOADED)
    first = app.wf
    projects.edit("helpers.py", "40", "41")
    importlib.reload(app.helpers)
    importlib.reload(app)
    assert (first.digest, app.wf.digest) == (old, new)


def test_executing_a_file_again_in_one_namespace_gives_the_new_digest(projects):
    path = projects.write("T = [11]" + NODE.format("T")) / "app.py"
    namespace, digests = {"__file__": str(path)}, []
    for old, new in (("11", "11"), ("11", "22")):
        projects.edit("app.py", old, new)
        exec(compile(path.read_text(), path, "exec"), namespace)
        digests.append(namespace["wf"].digest)
    assert digests == [projects.digest(f"T = [{n}]" + NODE.format("T")) for n in (11, 22)]


def test_code_without_source_is_digested_by_its_bytecode():
    def digest(rate, padding=""):
        namespace = {"__name__": "__main__"}
        exec(f"{HEAD}{padding}RATE = {rate}\ndef a():\n    return RATE" + NODE.format("a()"), namespace)
        return namespace["wf"].digest

    assert digest(1) == digest(1, "\n\n") != digest(2)


def test_notebook_cells_are_digested_by_their_source(monkeypatch):
    def digest(*cells):
        namespace = {"__name__": "__main__"}
        for number, cell in enumerate((HEAD, *cells)):
            name = f"<cell-{number}>"
            monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(keepends=True), name))
            exec(compile(cell, name, "exec"), namespace)
        return namespace["wf"].digest

    helper, node = "T = [{}]\ndef a(): return T\n", NODE.format("a()")
    assert digest(helper.format(1), node) == digest(helper.format("0x1"), node) != digest(helper.format(2), node)
