"""Checking and combining settings, and the options that they amount to."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from isotrace.build.target import BuildOptions
from isotrace.host.wording import refuse_unknown_keys
from isotrace.model.options import CheckOptions
from isotrace.project.config import values
from isotrace.project.config.declared import CARGO_KEYS, SETTINGS
from isotrace.project.config.values import Converter

CheckedSettings = Mapping[str, Any]  # checked values; a key that was not given is absent

KEYS: dict[str, Converter[Any]] = {key: one.kind.convert for key, one in SETTINGS.items()}

# What people write instead of a key.
OTHER_WORDS = {
    "compiler": "cc",
    "flags": "cflags",
    "libraries": "libs",
    "ldflags": "libs",
    "include_paths": "include",
    "env": "environment",
    "verdict": "expect",
    "expected_verdict": "expect",
    "path": "file",
    "cpu": "cpus",
    "cc": "compilers",
    "cflags": "flags",
    "version": "format",
}


def checked(given: Mapping[str, Any], keys: Mapping[str, Converter[Any]] = KEYS) -> dict[str, Any]:
    """Raises Invalid, naming the key."""
    refuse_unknown_keys(given, keys, OTHER_WORDS)
    found = {}
    for key, value in given.items():
        with values.inside(key):
            found[key] = keys[key](value)
    return found


def combined(general: CheckedSettings, specific: CheckedSettings) -> CheckedSettings:
    """Files, flags and tables add up, in the order that lets `specific` win. The rest replace."""
    both = {**general, **specific}
    for key in general.keys() & specific.keys():
        if SETTINGS[key].adds == "first":
            both[key] = (*specific[key], *general[key])
        elif SETTINGS[key].adds == "last":
            both[key] = (*general[key], *specific[key])
        elif isinstance(specific[key], Mapping):
            both[key] = {**general[key], **specific[key]}
    return both


def build_options_of(settings: CheckedSettings) -> BuildOptions:

    preprocessing = _preprocessor_flags(settings.get("include", ()), settings.get("defines", {}))
    return BuildOptions(
        cc=settings.get("cc", BuildOptions.cc),
        cflags=(*preprocessing, *settings.get("cflags", ())),
        libs=settings.get("libs", ()),
        sources=tuple(dict.fromkeys(map(Path, settings.get("sources", ())))),
        sysroot=Path(settings["sysroot"]) if "sysroot" in settings else None,
        **{key: settings[key] for key in CARGO_KEYS if key in settings},
    )


def check_options_of(settings: CheckedSettings) -> CheckOptions:
    named = {SETTINGS[key].field or key: value for key, value in settings.items()}
    named["randomness_is_secret"] = settings.get("random") == "secret"
    named["environment"] = tuple(settings.get("environment", {}).items())
    return CheckOptions(**{f.name: named[f.name] for f in fields(CheckOptions) if f.name in named})


def _preprocessor_flags(include_folders: Iterable[str], macros: dict[str, str]) -> list[str]:
    """A user's include folders and macros, as flags that a printed command can repeat."""
    # -I- and -I=FOLDER mean something else.
    folders = (f"./{name}" if name.startswith(("-", "=")) else name for name in include_folders)
    return [*(f"-I{name}" for name in folders), *(f"-D{n}={v}" for n, v in macros.items())]
