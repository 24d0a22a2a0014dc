"""Asking cargo about a package."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isotrace.build.target import BuildOptions, Target
from isotrace.host import process
from isotrace.host.errors import BuildError, Inconclusive

_LIBRARY_KINDS = {"lib", "rlib", "staticlib", "cdylib", "dylib"}
_LOCAL_PACKAGE = re.compile(r"(?m)^(\S+) v\S+ (?:\(proc-macro\) )?\((/.*?)\)(?: \(\*\))?$")
_MESSAGE_LINES = 40


@dataclass(frozen=True)
class Package:
    name: str  # of the target
    manifest: Path
    specification: str
    workspace: Path
    options: BuildOptions

    @property
    def selection(self) -> list[str]:
        """The options that choose it, its features and its architecture."""
        return [f"--package={self.specification}", *cargo_flags(self.options)]

    def local_packages(self) -> dict[str, Path]:
        """The folders of this one and of its dependencies by path, which the user may edit."""
        tree = ["tree", *self.selection, "--edges=normal,build", "--prefix=none"]
        listed = ask_cargo(self.name, self.manifest, tree)
        return {name: Path(folder) for name, folder in _LOCAL_PACKAGE.findall(listed)}

    def source_files(self) -> set[Path]:
        folders = {self.workspace, *self.local_packages().values()}
        manifests = {folder / name for folder in folders for name in ("Cargo.toml", "Cargo.lock")}
        sources = (file for folder in folders for file in _rust_files(folder))
        return {*filter(Path.is_file, manifests), *sources}


def cargo_flags(options: BuildOptions) -> list[str]:
    return [
        *[f"--features={','.join(options.features)}"] * bool(options.features),
        *["--no-default-features"] * (not options.default_features),
        *[f"--target={options.triple}"] * bool(options.triple),
    ]


def package_of(target: Target) -> Package:
    """Raises BuildError unless the manifest is that of a package with a library."""
    manifest = target.source.resolve()
    described = json.loads(
        ask_cargo(target.name, manifest, ["metadata", "--no-deps", "--format-version=1"])
    )
    members = {Path(one["manifest_path"]).resolve(): one for one in described["packages"]}
    if manifest not in members:
        libraries = [str(path) for path, one in members.items() if _has_library(one)]
        raise BuildError(
            f"{target.name} is a workspace's, not a package's: give the Cargo.toml of one member"
            + f" ({', '.join(sorted(libraries))})" * bool(libraries)
        )
    if not _has_library(own := members[manifest]):
        raise BuildError(f"{target.name} has no library: put the target into its src/lib.rs")
    specification, workspace = f"{own['name']}@{own['version']}", Path(described["workspace_root"])
    return Package(target.name, manifest, specification, workspace, target.options)


def run_cargo(
    manifest: Path, arguments: list[str], environment: dict[str, str] | None = None
) -> process.Finished:
    """In the package's folder, from which cargo finds its configuration and rustup a toolchain."""
    command = ["cargo", arguments[0], "--quiet", "--color=never", *arguments[1:]]
    try:
        return process.run(command, timeout=None, environment=environment, cwd=manifest.parent)
    except process.CannotStart as error:
        raise BuildError("cargo not found: install Rust, and put cargo on PATH") from error


def ask_cargo(name: str, manifest: Path, arguments: list[str]) -> str:
    done = run_cargo(manifest, arguments)
    if done.status:
        raise build_failure(name, done)
    return done.stdout


def build_failure(name: str, done: process.Finished) -> BuildError | Inconclusive:
    """From the first error on: warnings may come before it."""
    if "No space left on device" in done.stderr:
        return Inconclusive(f"the disk is full: {name} cannot be built")
    first = re.search(r"(?m)^error", done.stderr)
    lines = done.stderr[first.start() if first else 0 :].strip().splitlines()
    return BuildError("\n".join([f"{name} does not build:", *lines[:_MESSAGE_LINES]]))


def _has_library(package: dict[str, Any]) -> bool:
    return any(_LIBRARY_KINDS.intersection(target["kind"]) for target in package["targets"])


def _rust_files(folder: Path) -> list[Path]:
    built = [tag.parent for tag in folder.rglob("CACHEDIR.TAG")]
    return [file for file in folder.rglob("*.rs") if not any(map(file.is_relative_to, built))]
