"""Built programs that mark their own secrets."""

import subprocess

import pytest

from isotrace.build.target import program_target
from isotrace.checks.check import check_target
from isotrace.host.errors import UsageError
from isotrace.model.options import CheckOptions
from support import ROOT, isotrace, says

PROGRAM = r"""#include <ctgrind.h>
#include <crypto_declassify.h>
#include <poison.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define CASE(name) if (!strcmp(argv[i], name))
static volatile uint64_t sink, table[256];
static uint64_t key[4] = {5, 6, 7, 8}, sum[4];
__attribute__((noinline)) void look_up(void) { sink = table[(uint8_t)key[0]]; } /* lookup */
__attribute__((noinline)) void mark_and_leave(void) { poison(key, 32); look_up(); } /* tail */
static int add(uint64_t n) {
    uint64_t *from = key, *to = sum; uint8_t carry;
    __asm__ volatile("clc; 1: mov (%1), %%r8; adc %%r8, (%2); lea 8(%1), %1; lea 8(%2), %2; dec %3;"
        "jnz 1b; setc %0" : "=r"(carry), "+r"(from), "+r"(to), "+r"(n) : : "r8", "cc", "memory");
    return carry;
}
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        CASE("mark") ct_poison(key, sizeof key);
        CASE("unmark") crypto_declassify(key, sizeof key);
        CASE("use") sink = key[0] ^ key[1];
        CASE("branch") { if (key[1] & 1) sink = 1; } /* branch */
        CASE("divide") sink = key[2] / (table[0] | 3); /* divide */
        CASE("carry") { sum[3] = 1ULL << 63; if (add(4)) sink = 2; } /* carry */
        CASE("tail") mark_and_leave();
        CASE("free") { void *volatile p = malloc(32); memcpy(p, key, 32); free(p); }
        CASE("unwritten") { int *volatile p = malloc(4); if (*p) sink = 3; }
        CASE("ask") {
            uint8_t bits[2] = {0};
            unpoison(key, 9);
            if (is_poisoned(key, 32) != (uintptr_t)key + 9 || is_poisoned(key, 9)) return 8;
            if (VALGRIND_GET_VBITS((char *)key + 8, bits, 2) != 1 || bits[0] || bits[1] != 255) return 9;
        }
        CASE("watched") if (!RUNNING_ON_VALGRIND || !VALGRIND_MAKE_MEM_DEFINED(0, 0)) return 7;
        CASE("variable") if (!getenv("WANTED")) return 6;
        CASE("fail") return write(2, "wrong sum", 9) ? 5 : 0;
        CASE("crash") abort();
        CASE("fork") if (!fork()) _exit(0);
        CASE("mute") close(1);
        CASE("print") if (write(1, "text", 4) > 0) return 4;
        CASE("close") for (int file = 3; file < 1024; file++) close(file);
        CASE("avx512") __asm__ volatile("vpxorq %zmm0, %zmm0, %zmm0");
    }
}
"""


def compiled(folder, name, source, *flags):
    (folder / f"{name}.c").write_text(source)
    command = ["cc", "-O2", "-gdwarf-4", f"{name}.c", *flags, "-o", name]
    subprocess.run(command, cwd=folder, check=True)
    return folder / name


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    headers = isotrace("headers").stdout.strip()
    return compiled(tmp_path_factory.mktemp("a program é"), "test", PROGRAM, f"-I{headers}")


def checked(program, steps="", **options):
    return check_target(program_target([str(program), *steps.split()]), CheckOptions(**options))


def labels(finding):
    return [f.source.split("/* ")[1].split()[0] for f in finding.stack if "/* " in (f.source or "")]


@pytest.mark.parametrize("tracer", ["valgrind", "emulator"])
def test_leaks_are_found_at_their_lines(program, tracer):
    result = checked(program, "watched tail branch divide carry", tracer=tracer)
    found = {tuple(labels(f)): f for f in result.findings}
    assert (result.verdict, result.problems) == ("leak", [])
    assert {place: f.kind for place, f in found.items()} == {
        ("lookup", "tail"): "address",
        ("branch",): "branch",
        ("divide",): "operand",
        ("carry",): "branch",
    }
    assert found["lookup", "tail"].visible_to == ["byte", "bank", "line"]
    assert ("memcheck" in found["branch",].found_by) == (tracer == "valgrind")
    assert found["divide",].found_by == ["trace", "replay"]
    assert {finding.status for finding in result.findings} == {"confirmed"}


def test_the_clean_twin_passes(program):
    steps = "variable branch mute mark print use free unwritten unmark branch divide"
    result = checked(program, steps, environment=(("WANTED", "1"),))
    assert (result.verdict, result.findings) == ("clean", [])
    assert set(result.methods) == {"replay", "memcheck"}
    assert says(result.not_checked, "traces were not compared")
    assert says(result.not_checked, "uninitialised memory")


def test_questions_about_taint_get_true_answers(program):
    result = checked(program, "mark use ask")
    assert result.verdict == "clean"
    assert says(result.not_checked, "asked Memcheck")


def test_avx512_moves_to_the_emulator(program):
    result = checked(program, "mark avx512 branch")
    assert (result.verdict, result.variants[0].tracer) == ("leak", "emulator")


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("branch", "never marks a secret"),
        ("mark unmark", "never reads it"),
        ("fail", "no secret was marked before the program exited with status 5"),
        ("mark use fail", "exited with status 5. It printed: wrong sum"),
        ("mark use crash", "SIGABRT"),
        ("mark use close", "closed or replaced the recorder's file descriptors"),
        ("fork mark use", "starts a process"),
    ],
)
def test_a_run_that_proves_nothing_is_inconclusive(program, steps, cause):
    result = checked(program, steps)
    assert (result.verdict, says(result.problems, cause)) == ("inconclusive", True)


def test_a_program_linked_with_ctgrinds_empty_library_is_followed(tmp_path):
    compiled(tmp_path, "libctgrind.so", "void ct_poison(void *p, long n) {}", "-shared", "-fPIC")
    source = """void ct_poison(void *, long); volatile char key, sink;
        int main(void) { ct_poison((void *)&key, 1); if (key) sink = 1; }"""
    program = compiled(tmp_path, "old", source, "-L.", "-lctgrind", "-Wl,-rpath,$ORIGIN", "-s")
    (finding,) = checked(program).findings
    assert finding.stack[0].function.startswith("old+0x")


def test_a_static_program_is_followed(tmp_path):
    program = compiled(tmp_path, "static", PROGRAM, f"-I{ROOT}/harness", "-static")
    (finding,) = checked(program, "mark branch").findings
    assert (labels(finding), finding.found_by) == (["branch"], ["trace", "replay", "memcheck"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent", None, "no such file"),
        ("wrapper", b"#!/bin/sh\n", "is a script"),
        ("test.c", b"int main;", "compile it first"),
        ("text", b"hello", "not a Linux program"),
        ("cut", b"\x7fELF\x02".ljust(18, b"\1") + b"\x3e\0", "damaged"),
    ],
)
def test_what_is_no_program_is_refused(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
        (tmp_path / name).chmod(0o755)
    with pytest.raises(UsageError, match=cause):
        checked(tmp_path / name)


@pytest.mark.parametrize(
    "options", [{"methods": ("trace",)}, {"secrets": ("00",)}, {"randomness_is_secret": True}]
)
def test_options_that_need_a_target_file_are_refused(program, options):
    with pytest.raises(UsageError, match="built program"):
        checked(program, "mark use", **options)
