"""Naming a statement by its function and its text, so that it may move or be reformatted.

Both are read from the text, since compilers disagree about the function after inlining, and about
which line of a statement an instruction belongs to. Two statements never get the same name.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from isotrace.host.wording import grouped

_MAX_LINE = 200
_ASSEMBLY_SUFFIXES = (".s", ".S", ".asm")

_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.\w*|[^'\\\n])'"""
_LITERAL_OR_FILLER = re.compile(rf"({_LITERAL})|/\*.*?(?:\*/|$)|//.*|\s+")
_LITERAL_OR_COMMENT = re.compile(rf"({_LITERAL})|/\*(?s:.*?)\*/|//.*")
_LITERAL_OR_DIRECTIVE = re.compile(rf"({_LITERAL})|^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
# Only what plainly goes on is joined: macros may follow each other without semicolons.
_GOES_ON = re.compile(r"([-+*/%&|^<>=?,(\[]|\?.*:)$")
_CARRIES_ON = re.compile(r"[/%&|^<>=?,.)\]]|!=|([-+:])(?!\1)")
_LABEL = re.compile(r"\s*([A-Za-z_]\w*):")
_PARENTHESES = re.compile(r"\([^()]*\)")
_IN_BRACKETS = re.compile(r"\[[^\]]*$")  # as in Rust's [u8; 4]
_GO_STEP = re.compile(r"(\+\+|--)\s*$")  # which ends a statement
_GO_DECLARATION = re.compile(r"func\s*(?:\([^)]*\)\s*)?(\w+)|(?:var|const|type)\b")
_CALLED = re.compile(r"(operator\s*\S+?|\b\w+)\s*@")
_NO_FUNCTION = re.compile(r"__\w+__|__declspec|alignas|decltype|noexcept|throw|requires")
_CONTROL = ("if", "for", "while", "switch")
_NO_CALL = (*_CONTROL, "return", "sizeof", "else", "do", "case", "asm", "__asm__", "volatile")
_TOKEN = re.compile(r"([A-Za-z_]\w*)(\s*\()?|\|\||&&|[();]")
_CALLED_OR_MACRO = re.compile(r"\w+(?=\s*\()|[A-Z_][A-Z\d_]+\b|\w+(?=\s*;)")


class Statement(NamedTuple):
    function: str | None
    text: str  # on one line, without comments
    occurrence: int  # 1 for the first with this text in functions of this name


class SourceFile:
    """Lines count from 1."""

    def __init__(self, name: str, lines: Sequence[str]) -> None:
        self._is_assembly, self._lines = name.endswith(_ASSEMBLY_SUFFIXES), lines
        self._is_go = name.endswith(".go")

    def text(self, line: int) -> str | None:
        is_there = 0 < line <= len(self._lines)
        return (self._lines[line - 1].strip()[:_MAX_LINE] or None) if is_there else None

    def indented(self, line: int) -> str | None:
        is_there = 0 < line <= len(self._lines)
        return self._lines[line - 1].rstrip()[:_MAX_LINE] if is_there else None

    def statement(self, line: int) -> Statement:
        return self._statements[line - 1]

    def defines(self, function: str) -> bool:
        is_mentioned = any(function in line for line in self._lines)  # much the quicker
        return is_mentioned and any(one.function == function for one in self._statements)

    def part(self, line: int, column: int, is_call: bool = False) -> int:
        """Which part of the line's statement holds that column. Parts count from 1, and are the
        statements that share a line, the operands of || and &&, and repeated calls of one name.

        0 if there are several and the column is 0, which stands for an unknown one.
        """
        if self._is_assembly:
            return 1
        lines = self._lines_of[self.statement(line)]
        starts = list(_part_starts("\n".join(self._masked[at] for at in lines), is_call))
        if not (starts and column):
            return 0 if starts else 1
        before = sum(len(self._masked[at]) + 1 for at in lines if at < line - 1)
        return 1 + bisect_right(starts, before + self._index(line, column))

    def name_at(self, line: int, column: int) -> str | None:
        """What may be a function or a macro that is used there."""
        name = column and _CALLED_OR_MACRO.match(self._masked[line - 1], self._index(line, column))
        return name[0] if name and name[0] not in _NO_CALL else None

    def _index(self, line: int, column: int) -> int:
        """Compilers count bytes."""
        return len(self._lines[line - 1].encode()[: column - 1].decode(errors="ignore"))

    @cached_property
    def _masked(self) -> list[str]:
        """With spaces for comments and literals."""
        text = "\n".join(self._lines)
        return _LITERAL_OR_COMMENT.sub(lambda match: re.sub(".", " ", match[0]), text).split("\n")

    @cached_property
    def _lines_of(self) -> dict[Statement, list[int]]:
        """Counted from 0."""
        return grouped((statement, at) for at, statement in enumerate(self._statements))

    @cached_property
    def _statements(self) -> list[Statement]:
        """For each line."""
        texts = _blanked(_LITERAL_OR_COMMENT, self._lines, literal=None)
        code = _blanked(_LITERAL_OR_DIRECTIVE, texts, literal='""')
        if self._is_go:
            code = [_GO_STEP.sub(";", line) for line in code]
        naming = _by_labels if self._is_assembly else _by_func if self._is_go else _by_braces
        functions = list(naming(code))
        groups = [[at] for at in range(len(code))] if self._is_assembly else _joined(code)
        counts: Counter[tuple[str | None, str]] = Counter()
        statements: dict[int, Statement] = {}
        for group in groups:
            text = " ".join(texts[at].strip() or self._lines[at].strip() for at in group)
            function = functions[group[-1]]
            counts[key := (function, essence(text))] += 1
            statements |= dict.fromkeys(group, Statement(function, text, counts[key]))
        conditions = {} if self._is_assembly else _conditions_of_do_loops(code)
        return [statements[conditions.get(at, at)] for at in range(len(code))]


def essence(line: str) -> str:
    """Without spacing, comments, and braces at either end."""
    tokens = _LITERAL_OR_FILLER.sub(lambda match: match[1] or "", line)
    return tokens.strip("{}") or tokens


def _part_starts(code: str, is_call: bool) -> Iterator[int]:
    """Of each part but the first. Compilers agree on no finer division than this."""
    names: set[str] = set()  # called in this part; "if" stands for any keyword of control
    depth, end = 0, None
    for token in _TOKEN.finditer(code):
        name = "if" if token[1] in _CONTROL else token[1] if is_call and token[2] else None
        if end is not None and token[1]:
            yield end
            names, end = set(), None
        elif token[0] in ("||", "&&") or name in names:
            yield token.start()
            names &= {"if"}
        if name:
            names.add(name)
        depth += token[0].endswith("(") - (token[0] == ")")
        if token[0] == ";" and depth <= 0:
            end = token.end()


def _blanked(pattern: re.Pattern[str], lines: Sequence[str], literal: str | None) -> list[str]:
    """Without what `pattern` matches. Literals, its first group, stay or become `literal`."""

    def replacement(match: re.Match[str]) -> str:
        return (literal or match[1]) if match[1] else " " + "\n" * match[0].count("\n")

    return pattern.sub(replacement, "\n".join(lines)).split("\n")


def _joined(code: Sequence[str]) -> list[list[int]]:
    """The lines of each statement, counted from 0. A line without code stands alone."""
    groups: list[list[int]] = []
    current: list[int] = []
    for at, line in enumerate(map(str.strip, code)):
        before = code[current[-1]].rstrip() if current else ";"
        is_open = line and not before.endswith((";", "{", "}"))
        if is_open and (_GOES_ON.search(before) or _CARRIES_ON.match(line)):
            current.append(at)
        else:
            groups.append([at])
            current = groups[-1] if line else current
    return groups


def _conditions_of_do_loops(code: Sequence[str]) -> dict[int, int]:
    """From the lines that open and close the body, which clang blames, to that of `while`."""
    text = "\n".join(code)
    starts = list(accumulate((len(line) + 1 for line in code), initial=0))
    conditions: dict[int, int] = {}
    blocks: list[re.Match[str]] = []
    for token in re.finditer(r"(\bdo\s*)?\{|\}(\s*while\b)?", text):
        if token[0].endswith("{"):
            blocks.append(token)
        elif blocks and (opening := blocks.pop())[1] and token[2]:
            for offset in (opening.start(), opening.end() - 1, token.start()):
                at = bisect_right(starts, offset) - 1
                if essence(code[at]) in ("do", "{", "}"):
                    conditions[at] = bisect_right(starts, token.end() - 1) - 1
    return conditions


def _by_labels(lines: Sequence[str]) -> Iterator[str | None]:
    name = None
    for line in lines:
        name = label[1] if (label := _LABEL.match(line)) else name
        yield name


def _by_func(code: Sequence[str]) -> Iterator[str | None]:
    """gofmt starts each declaration of a file in the first column."""
    name = None
    for line in code:
        name = declared[1] if (declared := _GO_DECLARATION.match(line)) else name
        yield name


def _by_braces(code: Sequence[str]) -> Iterator[str | None]:
    name, depth, heading = None, 0, ""
    for line in code:
        on_this_line = name
        if name and line.rstrip() == "}":  # the branches of an #if may each have opened a block
            depth = 1
        for piece in re.split(r"([{};])", line):
            if name:
                depth += (piece == "{") - (piece == "}")
                name = name if depth else None
            elif piece in ("{", "}") or (piece == ";" and not _IN_BRACKETS.search(heading)):
                name = _defined_by(heading) if piece == "{" else None
                depth, heading, on_this_line = 1, "", on_this_line or name
            else:
                heading += f" {piece}"
        yield on_this_line


def _defined_by(heading: str) -> str | None:
    """None for the heading of a namespace, a type or an initialiser."""
    if rust := re.search(r"\bfn\s+(\w+)", heading):
        return rust[1]
    while _PARENTHESES.search(heading):
        heading = _PARENTHESES.sub("@", heading)
    declarator = re.sub(r"(?<=@)\s*:(?!:).*", "", heading)  # before a constructor's initialisers
    names = [name for name in _CALLED.findall(declarator) if not _NO_FUNCTION.fullmatch(name)]
    if not names or re.search(r"=\s*$|\bnamespace\b|\bclass\b[^@]*$", declarator):
        return None
    return re.sub(r"\s", "", names[-1]).replace("@", "()")
