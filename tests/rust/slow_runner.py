"""What `make test-rust` adds for test programs: other profiles and other symbols."""

import pytest

from rust.test_runner import QUICK, TESTS, built_tests, result_of
from rust_packages import USES_CRATE, own_frame, write_package
from support import isotrace, says

BOTH = ["leaky::by_itself", "leaky::through_a_helper"]


@pytest.mark.parametrize("mangling", ["", '"-Csymbol-mangling-version=v0"'])
def test_a_debug_build_gets_a_hint_and_names(tmp_path, mangling):
    write_package(tmp_path, TESTS, USES_CRATE)
    program = built_tests(tmp_path, f"--config=build.rustflags=[{mangling}]")
    _, result = result_of(tmp_path, "test", program)
    assert says(result["hints"], "overflow checks", "debug_assert!")
    (finding,) = result["findings"]
    assert (finding["tests"], finding["status"]) == (BOTH, "confirmed")
    assert own_frame(finding)["function"] == "mine::early_exit"


def test_a_plain_check_has_the_same_findings_and_a_baseline_outlasts_the_hash(tmp_path):
    write_package(tmp_path, TESTS, USES_CRATE + '[profile.release]\ndebug = "limited"')
    program = built_tests(tmp_path, "--release")
    _, plain = result_of(tmp_path, "check", "--program", "--", program)
    assert result_of(tmp_path, "test", program)[1]["findings"] == plain["findings"] != []
    assert isotrace("baseline", "result.json", "--reason=planted", cwd=tmp_path).returncode == 0
    other = built_tests(tmp_path, "--release", "--features=leak")
    done, _ = result_of(tmp_path, "test", "--baseline=isotrace-baseline.toml", other)
    assert (other != program, done.returncode) == (True, 0), done.stdout


def test_a_build_without_lines_gets_a_hint(tmp_path):
    write_package(tmp_path, TESTS, USES_CRATE)
    _, result = result_of(tmp_path, "test", *QUICK, built_tests(tmp_path, "--release"))
    assert result["findings"][0]["stack"][0]["function"] == "mine::early_exit"
    assert says(result["hints"], 'debug = "limited"')
