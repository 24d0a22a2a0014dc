"""The files of a first target in a Rust project."""

import os
import re
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from isotrace.build.target import MANIFEST
from isotrace.host.files import read_text
from isotrace.host.paths import native_root
from isotrace.host.toml import read_toml
from isotrace.project.scaffold.workflows import filled

_CRATE_FILES = (MANIFEST, "build.rs", "src/lib.rs", "src/request.rs", "src/target.rs")
_DEFINES_TARGET = re.compile(rb"\bfn\s+isotrace_run\b|\bisotrace::target!")


def rust_files(folder: Path) -> tuple[Path, dict[Path, str]]:
    """The manifest to list, and the files that it needs: none if the package is a target itself."""
    if any(_DEFINES_TARGET.search(file.read_bytes()) for file in folder.glob("src/**/*.rs")):
        return Path(MANIFEST), {}
    homes = (Path(f"ct{number if number > 1 else ''}") for number in count(1))
    home = next(home for home in homes if not os.path.lexists(folder / home))
    workspace = _workspace_of(folder.resolve())
    files = {
        MANIFEST: filled(
            "rust/manifest.toml",
            dependency=_dependency(folder),
            copied=_copied_tables(workspace, folder.resolve() / home),
        ),
        "src/lib.rs": filled("rust/lib.rs"),
        "tests/constant_time.rs": filled("rust/test.rs"),
        ".cargo/config.toml": filled("rust/config.toml"),
        ".gitignore": "/target\n",
    }
    if (workspace / "Cargo.lock").is_file():  # so that the same versions are chosen
        files["Cargo.lock"] = read_text(workspace / "Cargo.lock")
    crate = native_root() / "harness/rust"
    files |= {f"isotrace/{name}": read_text(crate / name) for name in _CRATE_FILES}
    return home / MANIFEST, {home / name: text for name, text in files.items()}


def _dependency(folder: Path) -> str:
    manifest = read_toml(folder / MANIFEST)
    package = manifest.get("package")
    has_library = "lib" in manifest or (folder / "src/lib.rs").is_file()
    if has_library and isinstance(package, dict) and isinstance(package.get("name"), str):
        return f'{tomlkit.key(package["name"]).as_string()} = {{ path = ".." }}'
    return '# mine = { path = "../mine" }'


def _workspace_of(folder: Path) -> Path:
    """The folder whose manifest has the profiles."""
    manifests = (one / MANIFEST for one in (folder, *folder.parents))
    roots = (file for file in manifests if file.is_file() and "workspace" in read_toml(file))
    return next(roots, folder / MANIFEST).parent


def _copied_tables(workspace: Path, home: Path) -> str:
    """Those that cargo reads only from a workspace's own manifest."""

    def moved(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: moved(inner, name) for name, inner in value.items()}
        return os.path.relpath(workspace / str(value), home) if key == "path" else value

    manifest = read_toml(workspace / MANIFEST)
    tables: dict[str, Any] = {
        key: moved(manifest[key]) for key in ("profile", "patch") if key in manifest
    }
    return "\n" + tomlkit.dumps(tables or {"profile": {"release": {}}}).rstrip()
