"""Any text as LaTeX that prints it, in pdfLaTeX with no package."""

import re
import unicodedata

_MATH = {
    "$": r"\$",
    "±": r"\pm",
    "×": r"\times",
    "−": "-",
    "²": "^2",
    "³": "^3",
    "°": r"^\circ",
    "·": r"\cdot",
    "↑": r"\uparrow",
    "↓": r"\downarrow",
    "→": r"\rightarrow",
    "†": r"\dagger",
    "‡": r"\ddagger",
    "≥": r"\geq",
    "≤": r"\leq",
    "∞": r"\infty",
    "µ": r"\mu",
    "λ": r"\lambda",
    "Λ": r"\Lambda",
}
_GREEK = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"
_COMMANDS = {
    **{character: f"\\{character}" for character in "&%#_"},
    **{character: f"${symbol}$" for character, symbol in _MATH.items()},
    "{": r"$\{$",
    "}": r"$\}$",
    "\\": r"$\backslash$",
    "|": "$|$",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",  # after a row's \\, a bracket would be read as a length
    "*": "{*}",
    '"': "{''}",
    "`": "{`}",
}
# pdfLaTeX's default fonts have these letters, dashes and quotation marks, and these accents.
_LETTERS = "ßæÆœŒøØłŁı…\u2013\u2014\u2018\u2019\u201c\u201d"
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_MINUS = re.compile(r"(?<!\S)-(?=\d)")


def escaped(text: str) -> str:
    text = _MINUS.sub("−", " ".join(unicodedata.normalize("NFC", text).split()))
    text = "".join(map(_character, text))
    return re.sub("-(?=-)", "-{}", text).replace(r" $\pm$ ", r"\,$\pm$\,")


def lacks_glyph(character: str) -> bool:
    """Whether pdfLaTeX prints its code, such as [U+4E2D], in its place."""
    if character.isascii():
        return not character.isprintable()
    accented = _ACCENTED.fullmatch(unicodedata.normalize("NFD", character))
    return not (accented or character in _COMMANDS or character in _GREEK + _LETTERS)


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1]
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    if not lacks_glyph(character):
        return character
    code = f"{{[}}U+{ord(character):04X}]"
    if not character.isprintable():
        return code
    # XeLaTeX and LuaLaTeX take any character, and pdfLaTeX would stop at this one.
    return rf"\ifdefined\Umathchar {character}\else{code}\fi{{}}"
