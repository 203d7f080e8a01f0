"""Find where each sentence of a text starts and ends."""

import re
from collections.abc import Iterator

from .paragraphs import paragraphs
from .words import COMMON, LINK, UNSPACED, plain, word_count

Span = tuple[int, int]

SENTENCE_CHARACTERS_MAX = 2_000
TITLE_WORDS_MAX = 5

STOPS = ".!?…"
WIDE_STOPS = "。\uff01\uff1f\uff61"
CLOSERS = "\"')]*_”\u2019»」』】》\uff09"
CLOSING = f"[{re.escape(CLOSERS)}]*+"
# The look-behind tries a long row of stops once, not once from each of them.
STOP = re.compile(
    r"`(?!\s)[^`\r\n]*+`"
    rf"|(?<![{STOPS}])(?P<stop>[{STOPS}]++{CLOSING})(?=\s|(?<=[!?])[{UNSPACED}])"
    rf"|(?P<wide>[{WIDE_STOPS}]++{CLOSING})"
)
GAP = re.compile(r"(?:[\r\n][ >]*+|\s)*+")
NEXT_WORD = re.compile(r"\w{0,20}")
LAST_WORD = re.compile(r"(?<![\w.'\u2019/-])[A-Za-z.]{1,7}\Z")
DOTTED = re.compile(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]|[A-Z]")
LINE = re.compile(r"[^\s>](?:[^\r\n]*\S)?")
ADDRESS = re.compile(r"https?://\S++")
LETTER = re.compile(r"[^\W\d_]")

NEVER_LAST = ("approx", "capt", "cf", "dr", "e.g", "eg", "i.e", "ie", "incl", "mr", "mrs", "mt", "prof", "viz", "vs")
SOMETIMES_LAST = ("al", "co", "corp", "dept", "gen", "gov", "inc", "jr", "ltd", "rev", "sen", "sr", "st")
MONTHS = ("jan", "feb", "mar", "apr", "jun", "jul", "aug", "sep", "sept", "oct", "nov", "dec")
BEFORE_NUMBERS = ("art", "ca", "ch", "eq", "fig", "no", "p", "pp", "sec", "v", "ver", "vol", *MONTHS)


def sentence_spans(text: str) -> list[Span]:
    sentences: list[Span] = []
    titles: list[Span] = []
    for paragraph in paragraphs(text):
        for start, end in within_limit(text, cut(text, paragraph.start, paragraph.end)):
            sentence = text[start:end]
            if LETTER.search(ADDRESS.sub("", LINK.sub("", sentence))):
                whole = paragraph.is_list_item or has_stop(sentence) or word_count(plain(sentence)) > TITLE_WORDS_MAX
                (sentences if whole else titles).append((start, end))
    # A few words with no stop are a heading or a caption, unless they are all that the text has.
    return sentences or titles


def has_stop(sentence: str) -> bool:
    return sentence.rstrip(CLOSERS).endswith((*STOPS, *WIDE_STOPS))


def cut(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in STOP.finditer(text, start, end):
        following = end_of(GAP, text, stop.end(), end)
        if ends_sentence(stop, text[following : end_of(NEXT_WORD, text, following, end)]):
            yield start, stop.end()
            start = following
    if start < end:
        yield start, end


def end_of(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    match = pattern.match(text, start, end)
    return match.end() if match else start


def ends_sentence(stop: re.Match[str], next_word: str) -> bool:
    if stop["wide"]:
        # Japanese goes on after a quotation with one of these particles.
        return not (stop["wide"][-1] in CLOSERS and next_word.startswith(("と", "って")))
    if not stop["stop"]:
        return False
    if stop["stop"].rstrip("*_") != ".":
        return not next_word[:1].islower()
    last = LAST_WORD.search(stop.string, max(0, stop.start() - 7), stop.start())
    return not (last and abbreviates(last[0], next_word))


def abbreviates(word: str, next_word: str) -> bool:
    lowered = word.lower()
    if lowered in NEVER_LAST or word == "Ms" or (lowered in BEFORE_NUMBERS and next_word[:1].isdigit()):
        return True
    if lowered in ("etc", "a.m", "p.m"):
        return not next_word[:1].isupper()
    opens_sentence = len(next_word) > 1 and next_word[0].isupper() and next_word.lower() in COMMON
    return (lowered in SOMETIMES_LAST or bool(DOTTED.fullmatch(word))) and not opens_sentence


def within_limit(text: str, spans: Iterator[Span]) -> Iterator[Span]:
    """Take an overlong stretch, such as notes with no stops, line by line."""
    for start, end in spans:
        if end - start - text.count("\r\n", start, end) <= SENTENCE_CHARACTERS_MAX:
            yield start, end
        else:
            yield from (
                line.span() for line in LINE.finditer(text, start, end) if len(line[0]) <= SENTENCE_CHARACTERS_MAX
            )
