"""Put anybody's text into Markdown so that it stays text: no link, image, mention or heading comes of it."""

import re


def fenced(text: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}text\n{_printable(text).strip(chr(10))}\n{fence}"


def escaped(text: str) -> str:
    """As one line."""
    line = " ".join(_printable(text).split())
    return re.sub(r"[\\`*_\[\]<>#|~&]|^[-+=]|(?<=\d)[.)](?= |$)", lambda found: f"\\{found[0]}", line)


def _printable(text: str) -> str:
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text.replace("\r\n", "\n"))
