"""The files of a first constant-time test in a Go module."""

import os
import re
from itertools import count
from pathlib import Path

from isotrace.host.errors import UsageError
from isotrace.host.files import read_text
from isotrace.host.paths import native_root
from isotrace.project.scaffold.workflows import filled

MODULE_FILE = "go.mod"
_PACKAGE = Path("internal/isotrace")
_PACKAGE_FILES = ("isotrace.go", "request_amd64.go", "request_amd64.s", "request_other.go")
_TEST_FILE = "constant_time_test.go"
_MODULE_PATH = re.compile(r"""(?m)^\s*module\b[\s(]*["`]?(\w[\w.~/+-]*)""")


def go_files(folder: Path) -> tuple[str, dict[Path, str]]:
    """The command that checks the test, and the files that it needs."""
    module = _MODULE_PATH.search(read_text(folder / MODULE_FILE))
    if not module:
        raise UsageError(f"{folder / MODULE_FILE} names no module: add a line `module PATH`")
    homes = (Path(f"ct{number if number > 1 else ''}") for number in count(1))
    home = next(h for h in homes if _is_free_or_ours(folder / h))
    # Without -count, Go may repeat an earlier answer, and without -v it hides what was not checked.
    command = f'go test -count=1 -v -exec "isotrace test" ./{home}'
    test = filled("go/test.go", command=command, package=f"{module[1]}/{_PACKAGE}")
    ours = native_root() / "harness/go"
    return command, {home / _TEST_FILE: test} | {
        _PACKAGE / name: read_text(ours / name) for name in _PACKAGE_FILES
    }


def _is_free_or_ours(home: Path) -> bool:
    return not os.path.lexists(home) or os.path.lexists(home / _TEST_FILE)
