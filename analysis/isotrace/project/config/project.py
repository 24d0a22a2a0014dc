"""isotrace.toml: finding it, and reading it into requests. See docs/configuration.md."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from isotrace.build.target import is_file_name, is_manifest
from isotrace.host.errors import UsageError
from isotrace.host.toml import read_toml
from isotrace.host.wording import refuse_unknown_keys
from isotrace.kernels import parse_kernel
from isotrace.project.config import values
from isotrace.project.config.declared import BUILD_KEYS, CARGO_KEYS, CPUS
from isotrace.project.config.file_names import with_usable_paths
from isotrace.project.config.request import Request, refuse_build_settings
from isotrace.project.config.settings import KEYS, OTHER_WORDS, CheckedSettings, checked, combined
from isotrace.project.config.values import Converter, Invalid, inside

FILE_NAME = "isotrace.toml"
FORMAT = 1

AXES: dict[str, Converter[Any]] = {
    "compilers": values.some(values.name),
    "flags": values.some(values.flags),
    "cpus": values.choices(CPUS),
}
_SECTIONS = ("format", "defaults", "target", "matrix")
_SUBJECTS: dict[str, Converter[Any]] = {
    "file": values.name,
    "kernel": values.name,
    "program": values.words,
}
_TARGET_KEYS: dict[str, Converter[Any]] = {
    "name": values.name,
    **_SUBJECTS,
    **KEYS,
    "matrix": lambda table: checked(values.table(table), AXES),
}


@dataclass(frozen=True)
class Project:
    path: Path
    requests: tuple[Request, ...]  # their relative paths start at `folder`

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent


def find_project_file() -> Path | None:
    """In the current folder or the nearest one above it, but not outside the repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        path = folder / FILE_NAME
        if os.path.lexists(path):
            # The file names programs to run, and anybody can put one into a folder such as /tmp.
            if folder != here and path.lstat().st_uid not in (0, os.getuid(), here.stat().st_uid):
                raise UsageError(f"{path} belongs to another user; name it with --config to use it")
            return Path(FILE_NAME) if folder == here else path
        if os.path.lexists(folder / ".git"):
            break
    return None


def read_project(path: Path) -> Project:
    path = path / FILE_NAME if path.is_dir() else path
    document = read_toml(path)
    with inside(str(path)):
        requests = _requests(document, path.absolute().parent)
    return Project(path, tuple(replace(request, listed_in=path.name) for request in requests))


def _requests(document: Mapping[str, Any], folder: Path) -> tuple[Request, ...]:
    _check_outline(document)
    with inside("[defaults]"):
        defaults = with_usable_paths(checked(values.table(document.get("defaults", {}))), folder)
    with inside("[matrix]"):
        axes = checked(values.table(document.get("matrix", {})), AXES)
    requests: dict[str, Request] = {}
    for number, entry in enumerate(document["target"], 1):
        label = entry.get("name") if isinstance(entry, dict) else None
        with inside(f"[[target]] {label!r}" if label else f"[[target]] number {number}"):
            own = with_usable_paths(checked(values.table(entry), _TARGET_KEYS), folder)
            request = _request(own, defaults, axes)
            if requests.setdefault(request.name, request) is not request:
                raise Invalid(f"two targets are called {request.name!r}; give each its own `name`")
    return tuple(requests.values())


def _check_outline(document: Mapping[str, Any]) -> None:
    version = document.get("format", FORMAT)
    if type(version) is not int:
        raise Invalid(f"format: {values.wrong_type(f'the number {FORMAT}', version)}")
    if version != FORMAT:
        raise Invalid(f"it has format {version}; this isotrace reads format {FORMAT}")
    for key in document:
        if key in _TARGET_KEYS and key not in _SECTIONS:
            homes = "[defaults] or [[target]]" if key in KEYS else "[[target]]"
            raise Invalid(f"the key {key!r} belongs under {homes}")
    refuse_unknown_keys(document, _SECTIONS, OTHER_WORDS)
    if "format" not in document:
        raise Invalid(f"it must begin with the line `format = {FORMAT}`")
    if not document.get("target"):
        raise Invalid("it lists no [[target]]")
    if not isinstance(document["target"], list):
        raise Invalid("each target begins with [[target]], in double brackets")


def _request(own: dict[str, Any], defaults: CheckedSettings, axes: CheckedSettings) -> Request:
    kinds = [kind for kind in _SUBJECTS if kind in own]
    if len(kinds) != 1:
        raise Invalid("needs exactly one of `file` (C, C++ or Cargo.toml), `kernel` and `program`")
    subject = own.pop(kinds[0])
    if kinds == ["kernel"]:
        name = parse_kernel(subject).text
    elif kinds == ["program"]:
        if not subject:
            raise Invalid("program: is empty")
        refuse_build_settings(own)
        name = Path(subject[0]).stem
    elif is_manifest(subject):
        name = Path(subject).parent.name or "package"
    elif is_file_name(subject):
        name = Path(subject).stem
    else:
        raise Invalid(
            f"file: {subject} is not a C or C++ file (.c, .cc, .cpp, .cxx) or a Cargo.toml"
        )
    name = own.pop("name", name)
    if is_file_name(name):
        raise Invalid(f"name: {name!r} would be taken for a file on the command line")
    own_axes = own.pop("matrix", {})
    # A target that names its CPUs may be unable to run on others.
    own_cpus = {"cpus": own["cpu"]} if "cpu" in own else {}
    is_package = kinds == ["file"] and is_manifest(subject)
    foreign = set(BUILD_KEYS) - {"sysroot"} if is_package else CARGO_KEYS
    general = {key: value for key, value in defaults.items() if key not in foreign}
    return Request(name, subject, combined(general, own), {**axes, **own_cpus, **own_axes})
