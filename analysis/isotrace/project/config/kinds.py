"""The kinds of value that a setting can have, in a file or a call and on the command line."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import click

from isotrace.project.config import declassify, values
from isotrace.project.config.values import Converter, Invalid


class Kind(NamedTuple):
    convert: Converter[Any]  # from isotrace.toml or Python
    option: Mapping[str, Any] = {}  # arguments of click.option
    from_option: Callable[[Any], Any] = lambda value: value  # the shell has made its words already


def _split(given: Sequence[str]) -> tuple[str, ...]:
    try:
        return tuple(word for text in given for word in shlex.split(text))
    except ValueError as error:
        raise Invalid(str(error)) from error


def _repeated(convert: Converter[Any], metavar: str) -> Kind:
    return Kind(convert, {"multiple": True, "metavar": metavar}, convert)


def choice(*names: str) -> Kind:
    return Kind(values.choice(names), {"type": click.Choice(names)})


def choices(metavar: str, names: Sequence[str], may_repeat: bool = False) -> Kind:
    convert = values.choices(names)
    return Kind(convert, {"multiple": may_repeat, "metavar": metavar}, convert)


def integer(lowest: int, highest: int) -> Kind:
    option = {"type": click.IntRange(lowest, highest), "metavar": "N"}
    return Kind(values.integer(lowest, highest), option)


NAME = Kind(values.name, {"metavar": "NAME"})
NAMES = Kind(values.several(values.name), {"multiple": True, "metavar": "FILE"})
FLAGS = Kind(values.flags, {"multiple": True, "metavar": "FLAGS"}, _split)
BYTES = Kind(values.hex_or_path, {"metavar": "HEX|PATH"})
SEVERAL_BYTES = Kind(values.several(values.hex_or_path), {**BYTES.option, "multiple": True})
SWITCH = Kind(values.boolean, {"is_flag": True})
SECONDS = Kind(values.seconds, {"type": float, "metavar": "SECONDS"}, values.seconds)
VARIABLES = _repeated(values.variables, "NAME=VALUE")
LIMIT_CODES = _repeated(values.several(values.limit_code), "CODE")
FEATURES = _repeated(values.features, "NAME,...")
MACROS = Kind(values.macros)
LABELS = Kind(values.labels)
ENTRIES = Kind(declassify.entries)
