"""`isotrace test` as the runner of test programs."""

import json
import subprocess
import sys

import pytest

from isotrace import languages
from isotrace.model.frame import Frame
from rust_packages import USES_CRATE, leaking_lines, needs_cargo, own_frame, write_package
from support import isotrace, says

TESTS = """
#[inline(never)]
fn early_exit(a: &[u8], b: &[u8]) -> bool {
    a.iter().zip(b).all(|(x, y)| x == y) // leak
}

#[inline(never)]
fn is_rejected(equal: fn(&[u8], &[u8]) -> bool) -> bool {
    let mut tag = [7; 2];
    isotrace::classify(&mut tag);
    !isotrace::declassified(std::hint::black_box(equal)(&tag, &[7, 1]))
}

mod leaky {
    #[test]
    fn through_a_helper() {
        assert!(super::is_rejected(super::early_exit));
    }

    #[test]
    fn by_itself() {
        let mut tag = [7; 2];
        isotrace::classify(&mut tag);
        assert!(!isotrace::declassified(super::early_exit(&tag, &[1, 1])));
    }
}

#[test]
fn clean() {
    assert!(is_rejected(|a, b| a.iter().zip(b).fold(0, |seen, (x, y)| seen | (x ^ y)) == 0));
}

#[test]
fn ordinary() {
    println!("said by a test");
}

#[test]
#[should_panic]
fn panics() {
    assert!(!is_rejected(|a, _| { std::hint::black_box(a[0]); false }));
}

#[ignore]
#[test] fn an_idle_one() { let mut key = [7u8; 8]; isotrace::classify(&mut key); let _ = key[0]; }

#[test]
#[should_panic(expected = "the data that this points to")]
fn marks_a_header() {
    isotrace::classify(&mut vec![7u8; 8]);
}

#[test]
#[ignore]
fn failing() {
    assert!(!is_rejected(early_exit));
}
"""
RUNNER = f'target."cfg(unix)".runner = ["{sys.executable}", "-m", "isotrace", "test"]'
QUICK = ("--checks=taint", "--solver-steps=0")


def built_tests(folder, *options):
    command = ["cargo", "test", "--lib", "--no-run", "--message-format=json", *options]
    messages = map(json.loads, subprocess.check_output(command, cwd=folder).splitlines())
    return next(filter(None, (message.get("executable") for message in messages)))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tests")
    write_package(folder, TESTS, USES_CRATE + '[profile.release]\ndebug = "limited"')
    return folder


@pytest.fixture(scope="module")
def program(package):
    return built_tests(package, "--release")


def result_of(folder, *words):
    backtraces = {"RUST_BACKTRACE": "1"}
    done = isotrace(words[0], "--json=result.json", *words[1:], cwd=folder, env=backtraces)
    return done, json.loads((folder / "result.json").read_text())["results"][0]


@needs_cargo
def test_a_finding_names_its_tests_and_the_users_line(package, program):
    done, result = result_of(package, "test", *QUICK, program)
    assert (done.returncode, result["target"], result["hints"]) == (1, "mine", [])
    assert result["variants"][0]["instructions"] < 10**7  # no backtrace was recorded
    (line,) = leaking_lines(TESTS)
    (finding,) = result["findings"]
    assert own_frame(finding)["line"] == line
    assert finding["tests"] == ["leaky::by_itself", "leaky::through_a_helper"]
    assert f"mine::early_exit  (src/lib.rs:{line})" in done.stdout
    assert "test result: ok. 6 passed" in done.stdout
    assert ("/rustc/" in done.stdout, "fn by_itself" in done.stdout) == (False, False)


@needs_cargo
def test_a_plain_check_names_the_test_whose_helper_marks_the_first_secret(package, program):
    _, result = result_of(package, "check", *QUICK, "--program", "--", program, "through")
    (finding,) = result["findings"]
    assert {own_frame(finding)["line"]} == leaking_lines(TESTS)
    assert finding["tests"] == ["leaky::through_a_helper"]


@needs_cargo
def test_a_test_whose_work_was_deleted_is_noticed_among_others(package, program):
    done, result = result_of(package, "test", *QUICK, program, "idle", "clean", "--include-ignored")
    (problem,) = result["problems"]
    assert (done.returncode, "the test an_idle_one marks a secret but" in problem) == (3, True)


@needs_cargo
def test_cargo_passes_a_clean_test(package, program):
    command = ["cargo", "test", "--release", "--lib", "--config", RUNNER, "clean"]
    done = subprocess.run(command, cwd=package, capture_output=True, text=True)
    assert (done.returncode, "CLEAN  mine" in done.stdout) == (0, True), done.stdout + done.stderr


@needs_cargo
def test_tests_without_a_secret_pass_unchecked(program):
    done = isotrace("test", program, "ordinary", "--nocapture")
    assert (done.returncode, "said by a test" in done.stdout) == (0, True)
    assert "NOT CHECKED  mine" in done.stdout
    for demand in ("--require-complete", "--expect=leak"):
        assert isotrace("test", demand, program, "ordinary").returncode == 3


@needs_cargo
def test_a_failing_test_fails_and_a_list_is_only_printed(package, program):
    done, result = result_of(package, "test", program, "--ignored")
    assert (done.returncode, "failing ... FAILED" in done.stdout) == (3, True)
    assert says(result["problems"], "a test failed", "status 101")
    listed = subprocess.check_output([program, "--list"], text=True)
    done = isotrace("test", program, "--list")
    assert (done.returncode, done.stdout) == (0, listed)


@pytest.mark.parametrize(
    ("file", "is_library"),
    [
        ("/rustc/59807616e1/library/core/src/cmp.rs", True),
        ("/h/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/cmp.rs", True),
        ("/h/.cargo/registry/src/some.index-1949cf8c6b5b557f/subtle-2.6.1/src/lib.rs", True),
        ("/h/.cargo/git/checkouts/subtle-0f3a/1b2c/src/lib.rs", True),
        ("/h/mine/ct/isotrace/src/target.rs", True),
        ("/h/mine/registry/src/keys/lib.rs", False),
        ("/h/isotrace/examples/rust/subtle/src/lib.rs", False),
        ("/h/mine/vendor/aes.c", False),
    ],
)
def test_whose_file_it_is(file, is_library):
    assert languages.is_library(file) == is_library


def test_a_function_outside_tests_is_no_test():
    assert languages.tests_in([[Frame("mine::main", "src/main.rs", 3, enclosing="main")]]) == []
