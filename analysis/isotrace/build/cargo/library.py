"""Building a package's library with its release profile, as an archive that a driver links."""

import fcntl
import hashlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from isotrace.build.cache import cached, content_digest, lasting_folder
from isotrace.build.cargo.linkers import linker_for
from isotrace.build.cargo.package import (
    Package,
    ask_cargo,
    build_failure,
    cargo_flags,
    package_of,
    run_cargo,
)
from isotrace.build.cargo.rustc_command import RustcCommand
from isotrace.build.target import Target
from isotrace.host import process
from isotrace.host.errors import BuildError

_WRAPPER = Path(__file__).with_name("rustc_wrapper.sh")
_LIST_LIBRARIES = "--print=native-static-libs"  # by which the wrapper knows the package, too
_REQUIRED = {
    "isotrace_run": '#[no_mangle] pub extern "C" fn isotrace_run(secret: *const u8)',
    "isotrace_secret_size": "#[no_mangle] pub static isotrace_secret_size: usize",
}
# Crates that give a no_std library what only a whole program has.
_WITH_STD = "extern crate checked;"
_WITHOUT_STD = """#![no_std]
extern crate checked;
extern "C" { fn abort() -> !; }
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { unsafe { abort() } }
"""


class Library(NamedTuple):
    target: Target  # with the archive, and the compiler and the libraries to link it with
    own_crates: frozenset[str]


def build_library(target: Target, folder: Path) -> Library:
    """Packages that the user may edit are always compiled afresh, since cargo goes by the times of
    files. Those from a registry or from git are kept in the cache."""
    package, archive = package_of(target), folder / "libpackage.a"
    if target.options.triple:
        _require_installed(package, target.options.triple)
    local = list(package.local_packages())
    with _build_folder(package) as builds:
        stale = [f"--package={name}" for name in local]
        triple = [flag for flag in package.selection if flag.startswith("--target=")]
        cleaning = ["clean", "--release", f"--target-dir={builds}", *stale, *triple]
        ask_cargo(package.name, package.manifest, cleaning)
        done, command = _compile(package, builds, "staticlib", archive)
        if done.status and command:
            done = _complete(package, builds, command, archive)
        if done.status or not command:
            raise build_failure(package.name, done)
    version = process.run([*command.compiler, "--version"], cwd=package.manifest.parent).stdout
    _record_of(target).write_text(json.dumps([version.strip(), command.shown_flags]))
    options = replace(
        target.options,
        cc=linker_for(command.triple, target.options.cc),
        libs=(*_entry_flags(target, archive), *target.options.libs, *_libraries(command, done)),
    )
    crates = {command.crate, *(name.replace("-", "_") for name in local)}
    return Library(replace(target, options=options, archives=(archive,)), frozenset(crates))


def latest_build(target: Target) -> tuple[str, list[str]]:
    """rustc's version and flags, which only a build tells."""
    try:
        version, flags = json.loads(_record_of(target).read_text())
    except (OSError, ValueError):
        return "rustc", []
    return version, flags


def _record_of(target: Target) -> Path:
    return lasting_folder("cargo") / _digest(target.source.resolve(), cargo_flags(target.options))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def _require_installed(package: Package, triple: str) -> None:
    asking = [os.environ.get("RUSTC", "rustc"), "--print=target-libdir", f"--target={triple}"]
    answer = process.run(asking, cwd=package.manifest.parent)
    if answer.status:
        raise BuildError(f"rustc knows no target {triple}: `rustc --print target-list` lists them")
    if not Path(answer.stdout.strip()).is_dir():
        raise BuildError(
            f"Rust's target {triple} is not installed: run `rustup target add {triple}`"
        )


@contextmanager
def _build_folder(package: Package) -> Iterator[Path]:
    """Not the user's own, where cargo would take code without debug information for up to date."""
    name = f"target-{_digest(package.workspace, content_digest([_WRAPPER]))}"
    folder = lasting_folder("cargo") / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def _compile(
    package: Package, builds: Path, crate_type: str, product: Path
) -> tuple[process.Finished, RustcCommand | None]:
    """There is no command if cargo failed before it came to the package itself."""

    def install(folder: Path) -> None:
        Path(shutil.copy(_WRAPPER, folder)).chmod(0o755)

    environment = {
        "RUSTC_WRAPPER": str(
            cached("rustc", [content_digest([_WRAPPER])], install) / _WRAPPER.name
        ),
        "ISOTRACE_USERS_WRAPPER": os.environ.get("RUSTC_WRAPPER", ""),
        "ISOTRACE_PRODUCT": str(product),
        "CARGO_BUILD_BUILD_DIR": str(builds),
    }
    options = ["--release", "--lib", f"--crate-type={crate_type}", f"--target-dir={builds}"]
    arguments = ["rustc", *package.selection, *options, "--", _LIST_LIBRARIES]
    done, logged = run_cargo(package.manifest, arguments, environment), Path(f"{product}.command")
    return done, RustcCommand.read(logged) if logged.exists() else None


def _complete(
    package: Package, builds: Path, command: RustcCommand, archive: Path
) -> process.Finished:
    """For a library that cannot stand alone, as a no_std one without a panic handler: it becomes
    the dependency of an empty crate, which is compiled with the same flags."""
    rlib = archive.with_name(f"lib{command.crate}.rlib")
    done, _ = _compile(package, builds, "rlib", rlib)
    if done.status:
        return done
    source = _WITHOUT_STD if "-none" in (command.triple or "") else _WITH_STD
    options = ["--crate-name=isotrace_whole", "--crate-type=staticlib", "--edition=2021"]
    options += [*command.code_flags, "-Cdebuginfo=1", "-Csplit-debuginfo=off", _LIST_LIBRARIES]
    options += [f"--extern=checked={rlib}", *(f"-L{path}" for path in command.search_paths)]
    whole = [*command.compiler, *options, "-o", str(archive), "-"]
    return process.run(whole, timeout=None, feed=source.encode(), cwd=package.manifest.parent)


def _entry_flags(target: Target, archive: Path) -> list[str]:
    """The driver's references to optional parts are weak, and take nothing from an archive."""
    with archive.open("rb") as file:  # its first member is the index of symbols
        index = file.read(int(file.read(68)[56:66]))
    if missing := [f"`{text}`" for name, text in _REQUIRED.items() if not _lists(index, name)]:
        raise BuildError(
            f"{target.name} has no target: use `isotrace::target!` in its library, or define "
            + " and ".join(missing)
        )
    optional = ("setup", "prepare", "public_bits", "public_size")
    flags = [f"-Wl,-u,isotrace_{name}" for name in optional if _lists(index, f"isotrace_{name}")]
    if not _lists(index, "rust_eh_personality"):  # core names it, even if nothing can unwind
        flags.append("-Wl,--defsym=rust_eh_personality=0")
    return [*flags, "-Wl,--gc-sections"]


def _lists(index: bytes, symbol: str) -> bool:
    count = int.from_bytes(index[:4], "big")
    return f"\0{symbol}\0".encode() in b"\0" + index[4 + 4 * count :]


def _libraries(command: RustcCommand, done: process.Finished) -> list[str]:
    paths = (path for path in command.search_paths if not path.startswith("dependency="))
    folders = (re.sub(r"^(native|all)=", "", path) for path in paths)
    needed = re.search(r"(?m)^note: native-static-libs: (.*)", done.stderr)
    return [*(f"-L{folder}" for folder in folders), *shlex.split(needed[1] if needed else "")]
