"""Which files a folder still lacks. Nothing that exists is ever replaced."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from isotrace.build.target import MANIFEST
from isotrace.host.errors import UsageError
from isotrace.project.config.project import FILE_NAME
from isotrace.project.scaffold.go import MODULE_FILE, go_files
from isotrace.project.scaffold.rust import rust_files
from isotrace.project.scaffold.targets import EXAMPLE, target_entry, target_files
from isotrace.project.scaffold.workflows import VARIABLE, filled, workflow

_GITHUB_FILE = Path(".github/workflows/isotrace.yml")
_GITLAB_FILE = Path(".gitlab-ci.yml")
_GITLAB_PART = Path(".gitlab/isotrace.yml")


@dataclass
class Starter:
    """Paths are relative to the folder."""

    new: dict[Path, str] = field(default_factory=dict)  # in the order in which to write them
    kept: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    go_command: str = ""  # which then does the check
    cargo_tests: Path | None = None  # the folder of a new package with tests


def plan_starter(folder: Path, ci: str, source: str | None, template: str = EXAMPLE) -> Starter:
    """`ci` is github, gitlab or none; `source` is what its job installs isotrace from."""
    starter = Starter()
    is_go = (folder / MODULE_FILE).is_file() and not (folder / MANIFEST).is_file()
    if template == EXAMPLE and is_go and not os.path.lexists(folder / FILE_NAME):
        _add_go_test(starter, folder, ci)
    elif os.path.lexists(folder / FILE_NAME):
        starter.kept.append(Path(FILE_NAME))
        if template != EXAMPLE:
            _add_unlisted_target(starter, folder, template)
    elif template == EXAMPLE and (folder / MANIFEST).is_file():
        _add_package(starter, folder, ci)
    else:
        target = _add_target(starter, folder, template)
        starter.new[Path(FILE_NAME)] = filled(FILE_NAME, entry=target_entry(template, target))
    if ci != "none":
        _add_workflow(starter, folder, ci, source)
    for path in starter.new:
        for parent in (folder / path).parents:
            if os.path.lexists(parent) and not parent.is_dir():
                raise UsageError(f"cannot write {folder / path}: {parent} is not a folder")
    return starter


def _add_package(starter: Starter, folder: Path, ci: str) -> None:
    manifest, files = rust_files(folder)
    starter.new |= files | {Path(FILE_NAME): filled(f"rust/{FILE_NAME}", manifest=str(manifest))}
    if files:
        starter.cargo_tests = manifest.parent
        starter.notes.append(
            f"Call your code from {manifest.parent}/src/lib.rs. {manifest} has a copy of your "
            "release profile, and says how to share one."
        )
    if ci == "gitlab":
        starter.notes.append("The job's image has no Rust: install it before the check.")


def _add_go_test(starter: Starter, folder: Path, ci: str) -> None:
    starter.go_command, files = go_files(folder)
    starter.kept += [path for path in files if os.path.lexists(folder / path)]
    starter.new |= {path: text for path, text in files.items() if path not in starter.kept}
    if ci == "gitlab":
        starter.notes.append("The job's image has no Go: install it before the check.")


def _add_target(starter: Starter, folder: Path, template: str) -> Path:
    choices = ((path, target_files(template, path)) for path in _target_paths(folder, template))
    target, files = next(c for c in choices if not any(os.path.lexists(folder / f) for f in c[1]))
    starter.new |= files
    if template != EXAMPLE:
        starter.notes.append(
            f"Put your library's header in {target}, and its sources in {FILE_NAME}. "
            "Until then the check is inconclusive."
        )
    return target


def _add_unlisted_target(starter: Starter, folder: Path, template: str) -> None:
    target = next(_target_paths(folder, template))
    if os.path.lexists(folder / target):
        starter.kept.append(target)
        return
    entry = target_entry(template, _add_target(starter, folder, template))
    starter.notes.append(f"It is checked only once you add this to {FILE_NAME}:\n\n{entry}")


def _target_paths(folder: Path, stem: str) -> Iterator[Path]:
    is_taken = os.path.lexists(folder / "ct") and not (folder / "ct").is_dir()
    home = Path("ct-targets" if is_taken else "ct")
    yield home / f"{stem}.c"
    yield from (home / f"{stem}{number}.c" for number in count(2))


def _add_workflow(starter: Starter, folder: Path, ci: str, source: str | None) -> None:
    absolute = folder.resolve()
    root = next((f for f in (absolute, *absolute.parents) if (f / ".git").exists()), absolute)
    path = _GITHUB_FILE if ci == "github" else _gitlab_path(folder, root)
    if os.path.lexists(folder / path):
        starter.kept.append(path)
        return
    config = absolute.relative_to(root) / (MODULE_FILE if starter.go_command else FILE_NAME)
    starter.new[path] = workflow(ci, source, config, starter.go_command, starter.cargo_tests)
    if path == _GITLAB_PART:
        part = absolute.relative_to(root) / path
        starter.notes.append(f"Add {part} to the `include` list of {root / _GITLAB_FILE}.")
    elif root != absolute:
        starter.notes.append(f"GitHub runs the workflow only once you move it to {root / path}.")
    if source:
        starter.notes.append(f"The workflow installs isotrace from {source}")
    else:
        where = f"{VARIABLE} in {path}" if ci == "github" else f"the CI/CD variable {VARIABLE}"
        starter.notes.append(
            f"The workflow fails until you set {where} to a URL that pip "
            "can install isotrace from, such as git+https://HOST/isotrace@COMMIT. isotrace is not "
            "on PyPI, and this copy was not installed from a URL that CI can reach."
        )
        if ci == "github":
            starter.notes.append(
                f"The repository variable {VARIABLE} also serves, but a pull request from a fork "
                "does not get it."
            )


def _gitlab_path(folder: Path, root: Path) -> Path:
    """A project has one pipeline file, so beside the user's own we write one to include."""
    pipeline = folder / _GITLAB_FILE
    if root != folder.resolve():
        return _GITLAB_PART
    if not os.path.lexists(pipeline):
        return _GITLAB_FILE
    has_our_job = pipeline.is_file() and b"isotrace:" in pipeline.read_bytes().splitlines()
    return _GITLAB_FILE if has_our_job else _GITLAB_PART
