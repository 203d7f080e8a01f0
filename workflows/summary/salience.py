"""Judge which sentences best stand for their text."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from .sentences import has_stop
from .words import terms, word_count

ALIKE_SIMILARITY_MIN = 0.7
LEANS_ON_CONTEXT = re.compile(
    r"\(|(?:Also|And|But|For example|He|Here|However|It|Its|Or|Otherwise|She|So|That|Their|Then|These|They|This|Those"
    r"|Thus|Which)\b|[这该其它但]|因此|例如|これ|それ|その|しかし"
)
SAYS_LITTLE = re.compile(r"(?:^|, )(?:[Ss]ee|[Cc]heck out|[Pp]lease|[Rr]efer to) |^Copyright |(?:[?\uff1f…]|\.\.\.)$")
CODE_OR_ADDRESS = re.compile(r"`[^`]*+`|https?://\S++")


def best_first(sentences: list[str]) -> list[int]:
    """The sentences' indexes, by how much of the text's vocabulary each holds, how early it comes and how it reads."""
    bags = [terms(sentence) for sentence in sentences]
    # Repeats count once, or a page footer would become the subject.
    spread = Counter(term for bag in set(bags) for term in bag)
    shared = [sum(math.log(spread[term]) for term in bag) / len(bag) ** 0.7 for bag in bags]
    most = max(shared) or 1
    scores = [
        # Rounded, so that a last digit of difference between two maths libraries cannot change the order.
        round((0.2 + shared[index] / most + 1 / (1 + index)) * readability(sentence), 9)
        for index, sentence in enumerate(sentences)
    ]
    return sorted(range(len(sentences)), key=lambda index: -scores[index])


def readability(sentence: str) -> float:
    """From 0 to 1, how well it reads when quoted alone."""
    words = word_count(sentence)
    length = min(1, words / 8, 35 / max(words, 1))
    prose = len(CODE_OR_ADDRESS.sub("", sentence)) / max(len(sentence), 1)
    ending = 1 if has_stop(sentence) else 0.3 if sentence.endswith((":", "\uff1a")) else 0.6
    standing = 0.4 if SAYS_LITTLE.search(sentence) else 0.7 if LEANS_ON_CONTEXT.match(sentence) else 1
    return length * prose * ending * standing


def distinct(sentences: Iterable[str]) -> Iterator[int]:
    """The index of each sentence that is not much like one given before it."""
    kept: list[set[str]] = []
    for index, sentence in enumerate(sentences):
        bag = set(terms(sentence))
        if all(len(bag & other) < ALIKE_SIMILARITY_MIN * math.sqrt(len(bag) * len(other)) for other in kept):
            kept.append(bag)
            yield index
