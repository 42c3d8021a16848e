"""Any text as LaTeX that compiles under pdflatex without further packages, and stays text."""

import re
import unicodedata
from functools import cache

from pylatexenc.latexencode import get_builtin_uni2latex_dict

WRITTEN_AS = {
    **{special: "\\" + special for special in "&%$#_{}"},
    **{bracket: "{" + bracket + "}" for bracket in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "–": "--",
    "−": "$-$",
    "†": r"$^\dagger$",
    "\N{ZERO WIDTH SPACE}": r"\allowbreak{}",
}
# Every LaTeX has commands for these, so their source needs no test.
COMMON = re.compile("[α-ωΑ-Ω≤≥≠≈←→∞·×°∈…—“”‘’²³µ]")  # noqa: RUF001
# The commands for these work only in formulas.
OF_FORMULAS = "ɛΐϒ♭♮♯"
# LaTeX knows these, but its default font encoding lacks them.
ONLY_IN_T1 = re.compile(r"\\(k|th|TH|dh|DH|dj|DJ|ng|NG|guil\w+|quote\w+base|textogonek\w+)\b")


def escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


@cache
def _character(sign: str) -> str:
    if sign in WRITTEN_AS or (sign.isascii() and sign.isprintable()):
        return WRITTEN_AS.get(sign, sign)
    if sign.isspace() or unicodedata.category(sign) in ("Cc", "Cf", "Cs"):
        return " " * sign.isspace()
    # XeLaTeX sets any character, and pdflatex those of the font encodings that a paper has loaded.
    unknown = (
        rf"\ifdefined\Umathchar {sign}\else\ifcsname u8:\detokenize{{{sign}}}\endcsname {sign}"
        rf"\else{{[U+{ord(sign):04X}]}}\fi\fi"
    )
    if not (command := get_builtin_uni2latex_dict().get(ord(sign))):
        return f"{{{unknown}}}"
    if ONLY_IN_T1.search(command):
        return rf"{{\fontencoding{{T1}}\selectfont{command}}}"
    if sign in OF_FORMULAS:
        return rf"\ensuremath{{{command}}}"
    if COMMON.match(sign):
        return f"{{{command}}}"
    # Others may need a package, such as amssymb.
    for name in set(re.findall(r"\\[a-zA-Z]{2,}", command)) - {r"\ensuremath"}:
        command = rf"\ifdefined{name}{{{command}}}\else{unknown}\fi"
    return f"{{{command}}}"
