"""Read a sentence's words, without its markup or line breaks."""

import re

# Chinese and Japanese put no spaces between words. Hiragana mostly carries grammar, so it makes no terms.
IDEOGRAPHS = r"\u30a1-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff"
UNSPACED = rf"\u3041-\u309f{IDEOGRAPHS}"
WIDE = rf"\u3000-\u303f\uff00-\uffef{UNSPACED}"

WORD = re.compile(rf"[^\W{UNSPACED}]++(?:[.'\u2019][^\W{UNSPACED}]++)*+")
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
IDEOGRAPH_PAIR = re.compile(f"(?=([{IDEOGRAPHS}]{{2}}))")
LINK = re.compile(r"(?<!\w)\[([^\[\]]*+)\](?:\((?:[^()]++|\([^()]*+\))*+\)|\[[^\[\]]*+\])", re.ASCII)
CODE_OR_BOLD = re.compile(r"(`[^`]*+`)|(?<!\w)\*\*|\*\*(?!\w)", re.ASCII)
WRAP_IN_UNSPACED = re.compile(f"(?<=[{WIDE}])\n(?=[{WIDE}])")

COMMON_WORDS = """
    a about after all also although an and any are as at be because been before being both but by can could did do does
    each even every for from had has have he her here his how however i if in into is it it's its just like may me more
    most much must my no not now of on once one only or other our out over own same shall she should so some such than
    that the their them then there these they this those through to too under up us use used very was we were what when
    where which while who why will with would yet you your
"""
COMMON = frozenset(COMMON_WORDS.split())


def plain(sentence: str) -> str:
    first, *rest = sentence.splitlines() or [""]
    unwrapped = "\n".join([first.strip(), *(line.lstrip("> \t").strip() for line in rest)])
    one_line = " ".join(WRAP_IN_UNSPACED.sub("", unwrapped).split())
    return CODE_OR_BOLD.sub(r"\1", LINK.sub(r"\1", one_line))


def word_count(sentence: str) -> float:
    return len(WORD.findall(sentence)) + len(UNSPACED_CHARACTER.findall(sentence)) / 2


def terms(sentence: str) -> tuple[str, ...]:
    """The distinct words that carry its meaning, sorted; never empty."""
    words = [word.removesuffix("s") or word for word in WORD.findall(sentence.casefold()) if word not in COMMON]
    return tuple(sorted({*words, *IDEOGRAPH_PAIR.findall(sentence)})) or (sentence.casefold(),)
