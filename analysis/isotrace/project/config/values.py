"""Turning values that a user wrote into checked ones. Each converter raises Invalid."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from isotrace.host.errors import UsageError
from isotrace.host.wording import advice
from isotrace.model.limits import LimitCode

T = TypeVar("T")
Converter = Callable[[object], T]

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
_TYPOGRAPHIC_DASH = re.compile("[\u2010-\u2015\u2212]")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_SEVERAL_FLAGS = re.compile(r"-\S*\s+-")
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?")
_VARIABLE = re.compile(r"[^=\s\x00]+")


class Invalid(UsageError):
    """A value that cannot be used."""


@contextmanager
def inside(place: str) -> Iterator[None]:
    """Says where an invalid value stands."""
    try:
        yield
    except UsageError as error:
        raise Invalid(f"{place}: {error}") from None


def wrong_type(wanted: str, value: object) -> Invalid:
    if isinstance(value, bool):
        given = str(value).lower()
    elif isinstance(value, str):
        given = f"the text {value[:60]!r}"
    else:
        kinds: dict[type, str] = {dict: "a table", list: "a list", tuple: "a list"}
        given = kinds.get(type(value)) or str(value)[:60]
    return Invalid(f"must be {wanted}, not {given}")


def text(value: object) -> str:
    given = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(given, str):
        raise wrong_type("text in quotes", value)
    if "\0" in given:
        raise Invalid("holds a NUL character")
    try:
        os.fsencode(given)
    except UnicodeEncodeError:  # a locale without this letter; the disk and the compiler have UTF-8
        return os.fsdecode(given.encode(errors="replace"))
    return given


def name(value: object) -> str:
    """Text on one line that is not empty, such as a path."""
    given = text(value)
    if not given.strip():
        raise Invalid("is empty")
    if _CONTROL_CHARACTER.search(given):
        raise Invalid(f"{given!r} holds a control character; write paths with / instead of \\")
    return given


def boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type("true or false, without quotes", value)
    return value


def integer(lowest: int, highest: int) -> Converter[int]:
    def convert(value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or not lowest <= value <= highest:
            raise wrong_type(f"a whole number from {lowest} to {highest}", value)
        return value

    return convert


def seconds(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= 86400:
        raise wrong_type("a number of seconds above 0 and up to 86400", value)
    return float(value)


def choice(names: Iterable[str]) -> Converter[str]:
    known = tuple(names)

    def convert(value: object) -> str:
        if not isinstance(value, str):
            raise wrong_type(f"one of {', '.join(known)}", value)
        spelling = value.strip().lower().replace("-", "")
        if spelling not in known:
            raise Invalid(f"unknown value {value!r}; {advice(value, known)}")
        return spelling

    return convert


def choices(names: Iterable[str]) -> Converter[tuple[str, ...]]:
    """A list, or one text with commas."""
    one = choice(names)

    def convert(value: object) -> tuple[str, ...]:
        parts = (part for item in some(text)(value) for part in item.split(","))
        return tuple(dict.fromkeys(map(one, parts)))

    return convert


def limit_code(value: object) -> str:
    codes = [code.value for code in LimitCode]
    if (code := text(value).strip()) not in codes:
        raise Invalid(f"unknown limit code {code!r}; the codes are {', '.join(sorted(codes))}")
    return code


def several(one: Converter[T]) -> Converter[tuple[T, ...]]:
    """A list; a single value stands for a list of one."""
    return lambda value: tuple(map(one, value if isinstance(value, list | tuple) else [value]))


def some(one: Converter[T]) -> Converter[tuple[T, ...]]:
    """The same, but not empty."""

    def convert(value: object) -> tuple[T, ...]:
        if items := several(one)(value):
            return items
        raise Invalid("is an empty list")

    return convert


def words(value: object) -> tuple[str, ...]:
    """One text, split as a shell would split it, or a list of finished words."""
    if isinstance(value, list | tuple | os.PathLike):
        return several(text)(value)
    line = text(value)
    if any(re.fullmatch(r"\\[\w.]", piece) for piece in _QUOTED.findall(line)):
        raise Invalid(f"the backslash in {line!r} would be dropped; write paths with /")
    try:
        return tuple(shlex.split(line))
    except ValueError as error:
        raise Invalid(f"{str(error).lower()} in {line!r}") from None


def flags(value: object) -> tuple[str, ...]:
    given = tuple(map(name, words(value)))
    for word in given:
        if _TYPOGRAPHIC_DASH.match(word):
            raise Invalid(f"{word!r} begins with a typographic dash; write -")
        if not isinstance(value, str) and _SEVERAL_FLAGS.match(word):
            raise Invalid(f"each item of a list is one word, so split {word!r}")
    return given


def features(value: object) -> tuple[str, ...]:
    """A list, or one text with commas or spaces, as cargo takes it."""
    return tuple(word for item in several(text)(value) for word in item.replace(",", " ").split())


def hex_or_path(value: object) -> str:
    return value.hex() if isinstance(value, bytes | bytearray) else name(value)


def table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise wrong_type("a table", value)
    return value


def labels(value: object) -> dict[str, str]:
    """A table of texts and whole numbers."""
    found = {}
    for key, item in table(value).items():
        with inside(key):
            is_number = isinstance(item, int) and not isinstance(item, bool)
            found[text(key)] = str(item) if is_number else text(item)
    return found


def macros(value: object) -> dict[str, str]:
    """A table, or a list of NAME and NAME=VALUE."""
    return _assignments(value, _MACRO, "macro", bare="1")


def variables(value: object) -> dict[str, str]:
    """A table, or a list of NAME=VALUE."""
    return _assignments(value, _VARIABLE, "variable", bare=None)


def _assignments(
    value: object, pattern: re.Pattern[str], noun: str, bare: str | None
) -> dict[str, str]:
    found = labels(value) if isinstance(value, Mapping) else {}
    for item in () if isinstance(value, Mapping) else several(text)(value):
        key, equals, assigned = item.partition("=")
        if not equals and bare is None:
            raise Invalid(f"{item!r} is not NAME=VALUE")
        found[key] = assigned if equals or bare is None else bare
    for key in found:
        if not pattern.fullmatch(key):
            raise Invalid(f"{key!r} is not the name of a {noun}")
    return found
