"""A digest's encoding of a syntax tree tells programs apart exactly as Python's own dump does, layout aside."""

import ast

from fuzz.fuzzing import fuzz
from hypothesis import example
from hypothesis import strategies as st

from remit.engine.digest.syntax import fingerprint

ATOMS = "a", "b", "1", "1.0", "True", "None", "...", "'a'", "b'a'", "''", "'f'", "'[1]'", "'a b'", "1j", "()", "[]"
ATOMS += "f'{a}'", "f'{a!r}'", "f'{a:b}'", "f'{a:{b}}'", "f'a{b}'", "f'{a}b'"
EXPRESSIONS = "(_, _)", "[_, _]", "[[_], _]", "{_: _}", "{**_, _: _}", "{_, _}", "(_ + _)", "(_ - _)", "(_ < _)"
EXPRESSIONS += "a(_, _)", "a(_, b=_)", "a(*_, **_)", "a[_:_]", "a[_::_]", "a[:_:_]", "a[_, _]", "(_ or _)", "(_ and _)"
EXPRESSIONS += "(lambda a=_: _)", "(lambda *, a=_, b: _)", "(lambda *, a, b=_: _)", "(lambda a=_, /: _)"
EXPRESSIONS += "[_ for a in _]", "(_ for a in _)", "[_ async for a in _]"
STATEMENTS = "a = _, _", "a += _, _", "a: _ = _", "raise _ from _", "assert _, _", "return _, _", "with _, _: a"
STATEMENTS += "if _:\n a\nelse:\n b = _", "if _:\n a\n b = _", "if _:\n a\nb = _", "while _:\n a\nb = _"
STATEMENTS += "try:\n a = _\nfinally:\n b = _", "def a(b: _ = _): a", "def a(b=_) -> _: a", "@_\nclass a(_): a"


def fill(form, first, second):
    return form.replace("_", first, 1).replace("_", second, 1)


atoms = st.sampled_from(ATOMS)
expressions = st.recursive(atoms, lambda e: st.builds(fill, st.sampled_from(EXPRESSIONS), e, e), max_leaves=4)


@fuzz(expressions, expressions, st.sampled_from(STATEMENTS), st.sampled_from(EXPRESSIONS), cost=10)
@example("None", "a", STATEMENTS[0], EXPRESSIONS[0])
def test_programs_that_differ_in_one_place_differ(first, second, statement, expression):
    programs = [fill(form, *pair) for form in STATEMENTS for pair in ((first, second), (second, first))]
    programs += [fill(statement, fill(form, first, second), "a") for form in EXPRESSIONS]
    programs += [fill(statement, fill(expression, atom, second), "a") for atom in ATOMS]
    pairs = {(ast.dump(tree), fingerprint(tree, ())) for tree in map(ast.parse, programs)}
    assert len(pairs) == len(dict(pairs)) == len({digest for _, digest in pairs})


@fuzz(st.builds(fill, st.sampled_from(STATEMENTS), expressions, expressions))
def test_layout_comments_and_docstrings_count_for_nothing(program):
    restyled = f'"""A docstring."""\n\n{ast.unparse(ast.parse(program))}  # A comment.\npass\n'
    assert fingerprint(ast.parse(restyled), ()) == fingerprint(ast.parse(program), ())
