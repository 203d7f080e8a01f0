"""Know a secret by its form, in a file whose name does not give it away."""

import re

WITHHELD = "[secret withheld]"

_TOKENS = (
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|[sr]k_live_|whsec_|npm_|hf_|pypi-|sk-|AIza|remit_)"
    r"(?=[\w-]{0,40}?[A-Z0-9][a-z]*[A-Z0-9][a-z]*[A-Z0-9])[\w+/-]{24,}+=*",
    r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]++",
)
_BASE64 = "[A-Za-z0-9+/]"
# Each keeps its first group. None looks past its line, since a diff or a search shows lines without their neighbours.
_FORMS = [
    re.compile(form, re.ASCII | re.MULTILINE)
    for form in (
        rf"(?<![\w-])(-?)(?:{'|'.join(_TOKENS)})",
        # A line of a PEM or OpenSSH key, also in a diff or a string. It is more mixed than a hash or a name.
        rf"(\\n|(?<![\w+/])\+??)(?={_BASE64}{{64}})"
        r"(?=.{0,63}?[a-z])(?=.{0,63}?[A-Z])(?=.{0,63}?[0-9+/])"
        rf"(?:{_BASE64}{{64}}|{_BASE64}{{70}})(?=$|\\n|[\"'])",
        # A URL's password, unless it is a placeholder.
        r"(://[\w.%+-]*+:)(?!%[s(])[^\s/@{}<>$*\"']++(?=@)",
        # A setting whose value is too long and too mixed to be a name in code.
        r"((?i:passw(?:or)?d|secret|token|(?:api|access|secret)[_-]?key)[\"']?[ \t]{0,20}[:=][ \t]{0,20}[\"']?)"
        r"(?=[A-Za-z+/-]{0,40}\d)[A-Za-z0-9+/-]{16,}+=*+(?![\w.(\[])",
    )
]


def without_secrets(text: str) -> str:
    """The lines keep their numbers."""
    for form in _FORMS:
        text = form.sub(rf"\1{WITHHELD}", text)
    return text
