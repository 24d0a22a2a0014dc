"""Go's test programs, stripped as `go test` links them."""

import re

import pytest

from go_modules import (
    AS_GO_TEST_LINKS,
    LEAKING,
    MODULE,
    QUICK,
    assert_finds_both_leaks,
    go,
    line_of,
    needs_go,
    result_of,
)
from isotrace import languages
from isotrace.binary.source_text import SourceFile
from isotrace.model.frame import Frame
from support import isotrace

OF_THE_RUNTIME = set(re.findall(r"func (Test\w+)", (MODULE / "runtime_test.go").read_text()))
PREEMPTING = "--env=GODEBUG=asyncpreemptoff=0"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("go") / "mine.test"
    go("test", "-c", "-vet=off", AS_GO_TEST_LINKS, "-o", path)
    return path


def assert_follows_the_runtime(folder, program, options, skipped):
    """It gives no finding of its own and loses no taint, and no test is blamed for another."""
    words = (*QUICK, *options, program, f"-test.skip={'|'.join(skipped)}")
    _, clean = result_of(folder, "test", *words)
    assert (clean["verdict"], clean["findings"]) == ("clean", [])
    printed, result = result_of(folder, "test", LEAKING, *words)
    assert_finds_both_leaks(result)
    assert {(f["kind"], *f["tests"]) for f in result["findings"]} == {
        ("address", *sorted(OF_THE_RUNTIME - skipped)),
        ("branch", "TestSecret", "TestSubtests"),
    }
    assert f"mine.v2.tag.equal  (mine.go:{line_of('leak: in the standard')})" in printed
    assert re.search(r"inside +runtime.memequal|inside +memeqbody", printed)
    assert "key[0]" in printed


@needs_go
def test_the_runtimes_own_work(tmp_path, program):
    assert_follows_the_runtime(tmp_path, program, [PREEMPTING], set())


@needs_go
def test_a_list_is_only_printed(program):
    done = isotrace("test", program, "-test.list=Maps")
    assert (done.returncode, done.stdout) == (0, "TestMaps\n")


@pytest.mark.parametrize(
    ("file", "is_library"),
    [
        ("root/src/crypto/subtle/xor.go", True),
        ("root/src/crypto/subtle/xor_amd64.s", True),
        ("home/go/src/mine/keys.go", False),
        ("home/go/pkg/mod/golang.org/x/crypto@v0.31.0/sha3/sha3.go", True),
        ("mine/vendor/golang.org/x/crypto/sha3/sha3.go", True),
        ("mine/vendor/aes.c", False),
        ("c/vendor/aes.s", False),
        ("mine/internal/isotrace/isotrace.go", True),
        ("isotrace/examples/go/examples_test.go", False),
    ],
)
def test_whose_file_it_is(tmp_path, file, is_library):
    for mark in (tmp_path / "root/src/runtime/proc.go", tmp_path / "mine/vendor/modules.txt"):
        mark.parent.mkdir(parents=True)
        mark.touch()
    assert languages.is_library(str(tmp_path / file)) == is_library


@pytest.mark.parametrize(
    ("function", "file", "tests"),
    [
        ("example.com/mine_test.TestKeys.func1.2", "a_test.go", ["TestKeys"]),
        ("example.com/mine.v2.FuzzKeys-range1", "a_test.go", ["FuzzKeys"]),
        ("mine.TestKeys", "keys.go", []),
        ("mine.Testing", "a_test.go", []),
        ("mine.TestMain", "a_test.go", []),
        ("mine.suite.TestKeys", "a_test.go", []),
        ("mine.TestSuite.keys", "a_test.go", []),
        ("example.com/a.TestKeys/mine.helper", "a_test.go", []),
    ],
)
def test_which_functions_are_tests(function, file, tests):
    source = {"mine.TestSuite.keys": "keys"}.get(function, tests[0] if tests else None)
    assert languages.tests_in([[Frame(function, file, 3, enclosing=source)]]) == tests


def test_statements_are_named_by_their_function():
    text = """type Hook func(int)
func (k *Key[T]) Sign(v interface{}) (n int, err error) {
\tn++
\tcheck(func() {
\t\tn--
\t})
}
var table = []int{1}"""
    source = SourceFile("keys.go", text.split("\n"))
    named = [source.statement(line)[:2] for line in (3, 5, 8)]
    assert named == [("Sign", "n++"), ("Sign", "n--"), (None, "var table = []int{1}")]
