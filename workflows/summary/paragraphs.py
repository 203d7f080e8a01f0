"""Find the paragraphs of prose in Markdown or plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

LINE = re.compile(
    r"\ufeff?(?P<quote>(?: {0,3}>(?!>> ) ?)*+)(?P<indent>[^\S\r\n]*+)"
    r"(?P<marker>(?:[-*+•][ \t]++(?:\[[ xX]\] )?|\d{1,3}(?:[.)][ \t]|、))?)[^\S\r\n]*+"
    r"(?P<body>[^\r\n]*+)(?:\r\n|\r|\n|\Z)"
)
FRONT_MATTER = re.compile(r"\ufeff?---\r?\n[\w-]+:.*?\n---\r?\n", re.DOTALL)
FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+(?!$)|~~~$")
RAW_HTML = re.compile(r"<!--|<(pre|script|style|table|h[1-6])\b")
UNDERLINE = re.compile(r"([-=^*])\1{2,}+|~{4,}+")
TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:| ]++")
NOT_PROSE = re.compile(
    r"#{1,6}(?:\s|$)"  # heading
    r"|\||\+[-=]{2}"  # table
    r"|\[?!\[|\[!\w+\]"  # image, badge or alert
    r"|\[[^\]]*+\]:|\.\. |:[\w-]++:(?:\s|$)"  # link target or directive
    r"|</?[a-zA-Z][\w-]*+[\s/>]"  # HTML
    r"|[-=~*_#+ ]*+$"  # blank or rule
)
CODE = re.compile(r"[=#${}<>\\|]|\w\(|(?<!:)//")


@dataclass(frozen=True)
class Paragraph:
    start: int
    end: int
    is_list_item: bool


@dataclass(frozen=True)
class Line:
    start: int
    body: str
    marker: str
    indent: int


def paragraphs(text: str) -> Iterator[Paragraph]:
    block: list[Line] = []
    for line in prose_lines(text):
        if block and (line is None or opens_item(line, block)):
            if not is_indented_code(block):
                first = block[1] if opens_with_title(block) else block[0]
                yield Paragraph(first.start, block[-1].start + len(block[-1].body), bool(first.marker))
            block = []
        if line:
            block.append(line)


def prose_lines(text: str) -> Iterator[Line | None]:
    """Each line, or `None` in place of one that is not prose; always ends with `None`."""
    front_matter = FRONT_MATTER.match(text)
    closer: re.Pattern[str] | None = None
    # A line is held back because the next may show it to be a heading or a table's header.
    held: Line | None = None
    for match in LINE.finditer(text, front_matter.end() if front_matter else 0):
        body = match["body"].rstrip()
        line = None
        if closer:
            closer = None if closer.search(body) else closer
        elif TABLE_RULE.fullmatch(body):
            held, closer = None, re.compile(r"^[^|]*+$")
        elif held and UNDERLINE.fullmatch(body):
            held = held if held.marker or held.body.endswith((".", "。")) else None
        elif fence := FENCE.match(body):
            closer = re.compile(f"^{fence[0]}+$")
        elif tag := RAW_HTML.match(body):
            end = f"</{tag[1]}>" if tag[1] else "-->"
            closer = None if end in body else re.compile(end)
        elif body.startswith(">>> "):
            closer = re.compile("^$")
        elif not NOT_PROSE.match(body):
            line = Line(match.start("body"), body, match["marker"], len(match["indent"].expandtabs(4)))
        yield held
        held = line
    yield held
    yield None


def opens_item(line: Line, block: list[Line]) -> bool:
    # Wrapping can bring the number that ends a sentence to the start of a line.
    wrapped = line.marker[:1].isdigit() and int(line.marker.rstrip(".)、 \t")) > 1 and block[-1].body[-1].isalpha()
    return bool(line.marker) and (bool(block[0].marker) or not wrapped)


def is_indented_code(block: list[Line]) -> bool:
    # Licences and manuals indent their prose as deeply as Markdown indents code.
    if block[0].marker or any(line.indent < 4 for line in block):
        return False
    return not block[-1].body.endswith((".", "!", "?", "。")) or any(CODE.search(line.body) for line in block)


def opens_with_title(block: list[Line]) -> bool:
    """Whether the first line is too short to have been broken by wrapping."""
    if len(block) < 2 or block[0].marker:
        return False
    first, second = block[0].body, block[1].body
    return first[-1].isalnum() and len(first) < len(second) / 2 and second[0].isalpha() and not second[0].islower()
