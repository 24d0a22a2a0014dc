"""The Go module that tests check."""

import json
import shutil
import subprocess

import pytest

from support import ROOT, isotrace

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
MODULE = ROOT / "tests/go/module"
QUICK = ("--checks=taint", "--solver-steps=0")
LEAKING = "--env=LEAK=1"
AS_GO_TEST_LINKS = "-ldflags=-s -w"


def go(*words, cwd=MODULE):
    subprocess.run(["go", *map(str, words)], cwd=cwd, check=True)


def line_of(mark, file="mine.go"):
    lines = enumerate((MODULE / file).read_text().split("\n"), 1)
    (line,) = (number for number, text in lines if mark in text)
    return line


def result_of(folder, command, *words):
    """With what was printed. It runs in the module, as under `go test`."""
    done = isotrace(command, f"--json={folder}/result.json", *words, cwd=MODULE)
    (result,) = json.loads((folder / "result.json").read_text())["results"]
    assert done.returncode == {"clean": 0, "leak": 1, "inconclusive": 3}[result["verdict"]]
    return done.stdout, result


def own_frames(finding):
    own = (frame for frame in finding["stack"] if frame["source"] and not frame["is_library"])
    return [
        (frame["function"].removeprefix("example.com/mine.v2."), frame["line"]) for frame in own
    ]


def assert_finds_both_leaks(result):
    """Each at its line, and through its inlined calls."""
    firsts = {tuple(own_frames(finding)[:2]) for finding in result["findings"]}
    assert firsts == {
        (("lookUp[...]", line_of("leak: inlined")), ("use", line_of("return lookUp(secret)"))),
        (
            ("tag.equal", line_of("leak: in the standard library")),
            ("compare", line_of("mine.equal(", "tests_test.go")),
        ),
    }
