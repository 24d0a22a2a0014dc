"""What `make test-go` adds: other ways to build and to run, and the examples."""

import shlex
import subprocess
import sys

import pytest

from go.test_programs import PREEMPTING, assert_follows_the_runtime
from go_modules import (
    AS_GO_TEST_LINKS,
    LEAKING,
    MODULE,
    QUICK,
    assert_finds_both_leaks,
    go,
    line_of,
    own_frames,
    result_of,
)
from support import ROOT, check, isotrace, says, write_target

RUNNER = shlex.join([sys.executable, "-m", "isotrace"])
WITH_LLD = "'-fuse-ld=lld -B/usr/lib/llvm-19/bin'"  # which leaves pointers to the dynamic linker
CALLS_GO = """void ADD(void *out, const void *in);
void isotrace_run(const uint8_t *secret) {
    uint64_t sum[4];
    ADD(sum, secret);
    isotrace_output(sum, sizeof sum);
}"""


def go_test(folder, runner, *words):
    command = ["go", "test", "-count=1", "-v", "-exec", f"{RUNNER} {runner}", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_without_preemption(tmp_path):
    go("test", "-c", AS_GO_TEST_LINKS, "-o", tmp_path / "mine.test")
    assert_follows_the_runtime(tmp_path, tmp_path / "mine.test", [], {"TestPreemption"})


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["-buildmode=pie", AS_GO_TEST_LINKS],
        ["-buildmode=pie", f"{AS_GO_TEST_LINKS} -linkmode=external"],
        ["-buildmode=pie", f"{AS_GO_TEST_LINKS} -linkmode=external -extldflags {WITH_LLD}"],
    ],
)
def test_lines_however_it_is_linked(tmp_path, options):
    go("test", "-c", *options, "-o", tmp_path / "mine.test")
    words = ("--program", "--", tmp_path / "mine.test", "-test.run=Growth|Secret")
    assert_finds_both_leaks(result_of(tmp_path, "check", LEAKING, *QUICK, *words)[1])


@pytest.mark.parametrize("runner", ["test {}", "check {} --program --"])
def test_go_test_runs_it(runner):
    clean = go_test(MODULE, runner.format(""), "-run=Maps", ".")
    assert (clean.returncode, "CLEAN" in clean.stdout) == (0, True), clean.stdout + clean.stderr
    leak = go_test(MODULE, runner.format(LEAKING), "-run=Maps", ".")
    assert (leak.returncode, "address, confirmed" in leak.stdout) == (1, True)
    assert "TestMaps" in leak.stdout.partition("confirmed")[2]


def test_a_baseline_accepts_a_finding_for_its_tests(tmp_path):
    result, baseline = tmp_path / "result.json", tmp_path / "baseline.toml"
    runner, tests = shlex.join(["test", LEAKING, *QUICK]), "-run=Maps|Secret"
    assert go_test(MODULE, f"{runner} --json={result}", tests, ".").returncode == 1
    isotrace("baseline", result, f"--out={baseline}", "--reason=Planted", cwd=MODULE)
    accepted = go_test(MODULE, f"{runner} --baseline={baseline}", tests, ".")
    assert (accepted.returncode, "LEAK, accepted" in accepted.stdout) == (0, True), accepted.stdout
    new = go_test(MODULE, f"{runner} --baseline={baseline}", f"{tests}|Append", ".")
    assert (new.returncode, "TestAppend" in new.stdout.partition("LEAK")[2]) == (1, True)


def test_the_collector_reads_a_frame_that_a_signal_has_preempted(tmp_path):
    """Which is why such preemption is off unless the user asks for it."""
    go("test", "-c", "-tags=collecting", "-o", tmp_path / "mine.test")
    words = (*QUICK, PREEMPTING, tmp_path / "mine.test", "-test.run=CollectingMeanwhile")
    findings = result_of(tmp_path, "test", *words)[1]["findings"]
    stacks = [[frame["function"] for frame in finding["stack"]] for finding in findings]
    assert stacks
    assert all("runtime.scanConservative" in stack for stack in stacks)


def test_the_race_detector_is_refused():
    done = go_test(MODULE, "test", "-race", "-run=Maps", ".")
    assert (done.returncode, "ThreadSanitizer" in done.stdout) == (1, True), done.stdout


def test_what_init_writes_passes_until_it_leaks(tmp_path):
    go("mod", "init", "example.com/new", cwd=tmp_path)
    assert isotrace("init", cwd=tmp_path).returncode == 0
    go("vet", "./...", cwd=tmp_path)
    assert "CLEAN  ct.test" in go_test(tmp_path, "test", "./ct").stdout
    test = tmp_path / "ct/constant_time_test.go"
    leaky = test.read_text().replace("return difference == 0", "return string(a) == string(b)")
    test.write_text(leaky)
    done = go_test(tmp_path, "test", "./ct")
    assert (done.returncode, "ct.tagsEqual" in done.stdout) == (1, True)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "libcarry.a"
    go("build", "-buildmode=c-archive", "-o", path, "./carry")
    return path


def test_an_archive_behind_a_c_target(tmp_path, archive):
    target, libs = write_target(tmp_path, CALLS_GO, size=64), f"--libs={archive}"
    assert check(tmp_path, target, libs, "--cflags=-DADD=AddByBits")["verdict"] == "clean"
    (finding,) = check(tmp_path, target, libs, "--cflags=-DADD=AddByCases")["findings"]
    assert (finding["kind"], finding["status"]) == ("branch", "confirmed")
    frames = own_frames(finding)
    assert frames[0] == ("main.AddByCases", line_of("// leak", "carry/carry.go"))
    assert frames[-1] == ("isotrace_run", 6)


def test_declassifying_in_a_go_function_is_refused(tmp_path, archive):
    write_target(tmp_path, CALLS_GO, size=64)
    (tmp_path / "isotrace.toml").write_text(f"""format = 1
[[target]]
file = "target.c"
cflags = "-DADD=AddByCases"
libs = "{archive}"
[[target.declassify]]
function = "runtime.cgocallbackg"
value = "argument 1"
reason = "To be refused"
""")
    done = isotrace("check", cwd=tmp_path)
    assert done.returncode == 2
    assert "Go passes values in other registers" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("test", "insides"),
    [
        ("ConstantTimeCompare", []),
        ("HMAC", []),
        ("BigExp", ["nat.expNNMontgomery", "nat.montgomery"]),
        ("X25519", ["(*x25519Curve).ecdh"]),
        ("P256", ["NewPrivateKey[...]", "(*P256Point).bytes"]),
    ],
)
def test_the_examples(tmp_path, test, insides):
    go("test", "-c", AS_GO_TEST_LINKS, "-o", tmp_path / "e.test", cwd=ROOT / "examples/go")
    _, result = result_of(tmp_path, "test", *QUICK, tmp_path / "e.test", f"-test.run={test}")
    assert result["verdict"] == ("leak" if insides else "clean")
    functions = [finding["stack"][0]["function"] for finding in result["findings"]]
    assert all(says(functions, inside) for inside in insides), functions
    assert all(finding["tests"] == [f"Test{test}"] for finding in result["findings"])


def test_an_idle_test_is_noticed_and_stack_residue_is_no_finding(tmp_path):
    go("test", "-c", "-o", tmp_path / "mine.test")
    words = (*QUICK, tmp_path / "mine.test", "-test.run=Idle|Residue")
    printed, result = result_of(tmp_path, "test", *words)
    assert (result["verdict"], "[stack-residue]" in printed) == ("clean", True)
    assert "--cpu avx512" not in " ".join(printed.split())
    (problem,) = result_of(tmp_path, "test", "--env=IDLE=1", *words)[1]["problems"]
    assert "the test TestIdle marks a secret but never reads it" in problem


def test_a_shared_library_behind_a_c_target(tmp_path):
    go("build", "-buildmode=c-shared", "-o", tmp_path / "libcarry.so", "./carry")
    target, libs = write_target(tmp_path, CALLS_GO, size=64), f"--libs={tmp_path}/libcarry.so"
    result = check(tmp_path, target, libs, "--cflags=-DADD=AddByCases")
    (finding,) = result["findings"]
    assert own_frames(finding)[-1] == ("isotrace_run", 6)
    assert "does not understand Go's stacks" in str(result)
