"""Running the command line as a user does."""

import json
import os
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from forked_cli import can_fork, run_forked
from isotrace.host.paths import cache_root
from isotrace.render.streams import WIDEST

ROOT = Path(__file__).resolve().parent.parent
_TIMEOUT = 600
_SHARED_BUILDS = cache_root() / "builds"


def isotrace(*arguments, cwd=None, env=None):
    """With long lines whole again: where they break depends on the temporary folder's name."""
    if can_fork({**os.environ, **(env or {})}):
        done = run_forked(*arguments, cwd=cwd or Path.cwd(), timeout=_TIMEOUT, env=env)
    else:
        done = isotrace_as_printed(*arguments, cwd=cwd, env=env)
    done.stdout, done.stderr = unwrapped(done.stdout), unwrapped(done.stderr)
    return done


def unwrapped(text):
    lines = text.split("\n")
    parts = lines[:1]
    for before, line in pairwise(lines):
        rest = line.lstrip(" ")
        is_full = len(before) + 1 + len(rest.partition(" ")[0]) > WIDEST >= len(before)
        goes_on = is_full and rest != line and "  " not in rest and not before.endswith("\\")
        parts.append(f" {rest}" if goes_on else f"\n{line}")
    return "".join(parts)


def isotrace_as_printed(*arguments, cwd=None, env=None):
    """In an interpreter of its own."""
    command = [sys.executable, "-m", "isotrace", *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=_TIMEOUT
    )


def lend_replay(cache):
    """To a new cache, which is left to build all the rest. The replay takes longest, and is built
    in the same way as the trace diff."""
    for built in _SHARED_BUILDS.glob("replay-*/.sealed"):
        shutil.copytree(built.parent, cache / "builds" / built.parent.name)


def write_target(folder, body, size=16, name="target.c"):
    """A target file: the include, the secret's size, then `body` from line 3 on."""
    path = folder / name
    path.write_text(f"#include <isotrace.h>\nconst size_t isotrace_secret_size = {size};\n{body}\n")
    return path


def check(folder, target, *options, env=None):
    """The one result of `isotrace check`, whose verdict must agree with the exit status."""
    answer = folder / "result.json"
    answer.unlink(missing_ok=True)
    done = isotrace("check", target, *options, "--json", answer, cwd=folder, env=env)
    assert answer.exists(), done.stderr
    (result,) = json.loads(answer.read_text())["results"]
    assert done.returncode == {"clean": 0, "leak": 1, "inconclusive": 3}[result["verdict"]]
    return result


def lines_reported(result, name="target.c"):
    """(kind, line) for each finding, at the innermost frame in the file `name`."""
    return {
        (f["kind"], next(s["line"] for s in f["stack"] if (s["file"] or "").endswith(name)))
        for f in result["findings"]
    }


def marked_lines(body):
    """The lines of a body for write_target that end in `// leak`."""
    lines = enumerate(body.strip("\n").splitlines(), 3)
    return {number for number, text in lines if text.endswith("// leak")}


def finding_lines(result):
    return {line for _, line in lines_reported(result)}


def limit_codes(result):
    return {limit["code"] for limit in result["limits"]}


def says(texts, *words):
    return any(all(word in text for word in words) for text in texts)


def slow_but(quick, cases):
    """Parameters, of which `make test` runs those that begin with one of `quick`."""
    rows = [case if isinstance(case, tuple) else (case,) for case in cases]
    assert set(quick) <= {row[0] for row in rows}
    return [pytest.param(*row, marks=() if row[0] in quick else pytest.mark.slow) for row in rows]
