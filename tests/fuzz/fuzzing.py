"""How many examples each property gets, and the inputs that several share."""

import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from remit.engine import Correctable, Failure, RemitError

LONG = int(os.environ.get("REMIT_FUZZ", 0))
"""So many random examples, in place of a few seeded ones."""

ODD = (
    "\0\t\n\r\x0b\x0c\x1b\x1c\x7f\x85\xa0\xb2\xdf\u0130\u03a3\u0663\u200b\u2028\u202e\u212a\ufeff\uff0e\uff0f\U0001f642"
)


def fuzz(*strategies, cost=1):
    """A property that takes `cost` times the usual time gets that many times fewer examples."""
    chosen = settings(
        max_examples=max(3, (LONG or 100) // cost),
        derandomize=not LONG,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: chosen(given(*strategies)(test))


def made_of(*pieces, odd=ODD, most=12):
    """Text of a syntax's own pieces, which random characters seldom form, and of characters that often mislead."""
    piece = st.sampled_from([*pieces * (1 + 2 * len(odd) // len(pieces)), *odd])
    return st.lists(piece, max_size=most).map("".join)


texts = st.text() | made_of("a", " ", '"', "\\", "'", "=", "-", "1")
any_texts = texts | made_of("a", "\ud800", "\udcff")


def json_of(leaves, keys=texts):
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)


numbers = st.integers() | st.integers(-(2**200), 2**200) | st.floats(allow_nan=False, allow_infinity=False)
json_values = json_of(st.none() | st.booleans() | numbers | texts)
REFUSED = object()


def or_refused(call, *arguments, **options):
    """What the call gives, unless it refuses in words. Any other exception fails the test."""
    try:
        return call(*arguments, **options)
    except (Correctable, Failure) as refusal:
        said = [str(refusal)]
    except RemitError as refusal:
        said = [refusal.code, refusal.message, refusal.hint]
    assert all(said)
    return REFUSED
