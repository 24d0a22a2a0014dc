"""The replay's short way, against a replay that never takes it."""

from contextlib import closing

import pytest

from isotrace.build import toolchain
from isotrace.build.program import build_program
from isotrace.build.target import BuildOptions
from isotrace.checks.replay import Replayer
from isotrace.engines.choice import VALGRIND
from isotrace.engines.recorder import Recorder
from isotrace.engines.session import Input
from isotrace.kernels import resolve_target
from isotrace.model.options import HOST_CPU, CheckOptions
from support import ROOT, write_target

# Public, secret, partly secret and declassified words meet in every order.
MIXTURES = """
void isotrace_run(const uint8_t *secret) {
    uint64_t words[7] = {0, 3, ~0ULL};
    __builtin_memcpy(words + 3, secret, 32);
    words[4] &= 0xff0;
    DECLASSIFY;
    for (volatile unsigned n = 0; n < 343; n++) {
        uint64_t a = words[n % 7], b = words[n / 7 % 7], c = words[n / 49], out[6] = {c, c, c, c};
        __asm__("add %3, %0; adc %4, %1; adcq $0, %2"
                : "+&r"(out[0]), "+m"(out[1]), "+&r"(out[2]) : "r"(a), "r"(b) : "cc");
        __asm__("movl %k1, %k0; movb %b2, %b0" : "+&r"(out[3]) : "r"(a), "r"(b));
        __asm__("mulq %3" : "=a"(out[4]), "=d"(out[5]) : "0"(a), "m"(b) : "cc");
        isotrace_keep(out, sizeof out);
    }
}"""
TARGETS = ["naive:bits=128", "mask:multiplier=portable,bits=64", "redc:secret=all,bits=64"]


def long_way(*parts):
    folders = [ROOT / "ct_checks" / part for part in (*parts, "common")]
    files = sorted(file for folder in folders for file in folder.glob("*.c"))
    sources = [str(file) for file in files if file.name != "short_step.c"]
    sources += ["traces/reader.c", "tests/checks/no_shortcuts.c"]
    return toolchain.helper_program("replay", sources)


def assert_same_reports(name, folder, monkeypatch):
    program = build_program(resolve_target(str(name), BuildOptions()), folder, ())
    replayer = Replayer(Recorder(program, folder / "recorder", VALGRIND, HOST_CPU, CheckOptions()))
    with closing(replayer.session):
        size = replayer.session.interface().secret_size
        given = Input(bytes(37 * n + 1 & 0xFF for n in range(size)), b"\xff" * size, b"")

        def reports():
            options = (["--show-kept"], ["--show-kept", "--origins"])
            return [replayer.replay(given, *some).report.members for some in options]

        short = reports()
        monkeypatch.setattr("isotrace.checks.replay.native_tool", long_way)
        assert short == reports()


@pytest.mark.parametrize("kernel", TARGETS)
def test_a_kernel_gives_the_same_report(tmp_path, monkeypatch, kernel):
    assert_same_reports(kernel, tmp_path, monkeypatch)


@pytest.mark.parametrize("declassify", ["", "isotrace_declassify(words + 5, 12)"])
def test_mixed_words_get_the_same_taint(tmp_path, monkeypatch, declassify):
    target = write_target(tmp_path, MIXTURES.replace("DECLASSIFY", declassify), 32)
    assert_same_reports(target, tmp_path, monkeypatch)
