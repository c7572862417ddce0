"""The words of an ARFF line. In Weka's grammar commas and spaces both separate, and `%` starts a comment."""

import re
from typing import NamedTuple

QUOTED = r"""(?:'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")"""

_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


class Line(NamedTuple):
    values: str
    is_sparse: bool = False
    weight: str | None = None


class Syntax:
    """Values keep their quotes here, since only a `?` without them is missing."""

    def __init__(self, delimiter: str = ",") -> None:
        self.delimiter, mark = delimiter, re.escape(delimiter)
        # Unlike in Weka, a quote inside a word, as in O'Brien, is part of the word.
        values = rf"""(?:[^%{{}}'"]++|(?<![^ \t{mark}{{]){QUOTED}|['"])*+"""
        gap = rf"[ \t{mark}]*+"
        weight = rf"\{{[ \t]*+(?P<weight>[^{{}} \t]++)[ \t]*+\}}{gap}"
        self._line = re.compile(rf"[ \t]*+(?:\{{(?P<sparse>{values})\}}|(?P<dense>{values})){gap}(?:{weight})?(?:%.*)?")
        self._word = re.compile(rf"""{QUOTED}|[^ \t{mark}'"][^ \t{mark}]*+|['"]""")
        bare = rf"""(?:[^{mark}'"]++|(?<=[^ \t{mark}])['"])*+"""
        self._cell = re.compile(rf"(?<![^{mark}])([ \t]*+{QUOTED}[ \t]*+|{bare}){mark}")

    def line(self, text: str) -> Line | None:
        """A line without its comment. None if its braces are misplaced."""
        if "%" not in text and "{" not in text and "}" not in text:
            return Line(text)
        if not (match := self._line.fullmatch(text)):
            return None
        sparse, dense, weight = match.groups()
        if sparse is not None:
            return Line(sparse, True, weight)
        return Line(dense.rstrip(" \t").removesuffix(self.delimiter) if weight else dense, False, weight)

    def words(self, values: str) -> list[str] | None:
        """The values as Weka finds them. None if a quote never closes."""
        words = self._word.findall(values)
        return None if "'" in words or '"' in words else words

    def cells(self, values: str) -> list[str] | None:
        """The padded values between delimiters, as KEEL has them: they may be empty, or hold spaces without quotes."""
        if "'" not in values and '"' not in values:
            return values.split(self.delimiter)
        cells = self._cell.findall(values + self.delimiter)
        return cells if sum(map(len, cells)) + len(cells) == len(values) + 1 else None


def unquote(word: str) -> str:
    return _ESCAPE.sub(_unescape, word[1:-1]) if word.startswith(("'", '"')) else word


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)
