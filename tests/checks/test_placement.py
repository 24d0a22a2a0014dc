"""Verdicts that rest on where an object lies, and a mask that is too short."""

import shlex
import subprocess

import pytest

from isotrace.build.target import BuildOptions, Target, source_target
from isotrace.checks.check import check_target
from isotrace.model.options import CheckOptions
from support import check, isotrace, limit_codes, write_target

ON_STACK = """
__attribute__((noinline)) static void look_up(unsigned index) {
    volatile uint8_t table[32] __attribute__((aligned(%d))) = {0}; table[index & 31]; }
"""
RUN = "void isotrace_run(const uint8_t *secret) { isotrace_keep(__builtin_alloca(%d), 0); look_up(*secret); TOUCH(); }"


@pytest.mark.parametrize("shift", [1, 17, 33, 49])
def test_a_stack_table_is_checked_in_every_alignment(checked, tmp_path, shift):
    (finding,) = checked(ON_STACK % 16 + RUN % shift, "--observer=line", "--secrets=4")["findings"]
    replayed = isotrace(*shlex.split(finding["replay"])[1:], "--observer=line", cwd=tmp_path)
    assert replayed.returncode == 1


@pytest.mark.parametrize("shift", [1, 17])
def test_so_is_a_stack_address_that_is_rounded_to_its_line(checked, shift):
    rounding = """
__attribute__((noinline)) static void look_up(unsigned index) {
    uint8_t table[32] __attribute__((aligned(16))); *(volatile uint8_t *)(OPAQUE((uintptr_t)table + (index & 31)) & ~63); }
"""
    assert checked(rounding + RUN % shift, "--secrets=2", "--tracer=emulator")["verdict"] == "leak"


def test_a_stack_table_that_is_aligned_on_purpose_is_clean(checked):
    result = checked(ON_STACK % 32 + RUN % 1, "--observer=line", "--secrets=4")
    assert (result["verdict"], "heap-layout" in limit_codes(result)) == ("clean", False)


@pytest.mark.parametrize(("alignment", "verdict"), [(16, "leak"), (32, "clean")])
@pytest.mark.parametrize("padding", [0, 32])
def test_so_is_a_built_programs(tmp_path, tracer, alignment, verdict, padding):
    main = "int main(void) { char s = 1; VALGRIND_MAKE_MEM_UNDEFINED(&s, 1); look_up(s); }"
    includes = "#include <stdint.h>\n#include <valgrind/memcheck.h>"
    (tmp_path / "p.c").write_text(includes + ON_STACK % alignment + main)
    subprocess.run(["cc", "-O1", "p.c"], cwd=tmp_path, check=True)
    options = ("--program", "--observer=line", tracer, f"--env=PADDING={'x' * padding}")
    assert check(tmp_path, "./a.out", *options)["verdict"] == verdict


@pytest.mark.parametrize(
    ("table", "mask", "observer", "codes"),
    [
        ("heap", 15, "line", {"heap-layout"}),
        ("fixed", 15, "line", set()),
        ("fixed", 15, "page", set()),
        ("fixed", 255, "page", {"page-layout"}),
    ],
)
def test_what_rests_on_layout_is_named(checked, table, mask, observer, codes):
    body = f"""
static volatile uint8_t fixed[256] __attribute__((aligned(256))), *heap;
void isotrace_setup(void) {{ heap = malloc(16); }}
void isotrace_run(const uint8_t *secret) {{ {table}[*secret & {mask}]; fixed[*secret & 3]; }}"""
    result = checked(body, f"--observer={observer}", "--secrets=2")
    assert result["verdict"] == "clean"
    assert {code for code in limit_codes(result) if "layout" in code} == codes


def test_a_stack_on_the_heap_rests_on_the_heaps_layout(checked):
    body = """#include <ucontext.h>
static ucontext_t home, away; static unsigned at;
static void work(void) { look_up(at); }
void isotrace_setup(void) { getcontext(&away); away.uc_stack = (stack_t){malloc(65536), 0, 65536}; away.uc_link = &home; makecontext(&away, work, 0); }
void isotrace_run(const uint8_t *secret) { at = *secret; swapcontext(&home, &away); }"""
    result = checked(ON_STACK % 32 + body, "--observer=line", "--secrets=2", "--tracer=emulator")
    assert (result["verdict"], "heap-layout" in limit_codes(result)) == ("clean", True)


@pytest.mark.parametrize("command", ["check", "timing"])
@pytest.mark.parametrize(
    ("flags", "cause"),
    [("", "has 3 byte(s), but the secret has 16"), ("-flto", "has 3"), ("-s", "strip")],
)
def test_a_short_mask_is_refused(tmp_path, command, flags, cause):
    body = "const uint8_t isotrace_public_bits[3] = {1};\nvoid isotrace_run(const uint8_t *s) {}"
    done = isotrace(command, write_target(tmp_path, body), f"--cflags={flags}")
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_wholly_secret_number_is_not_taken_for_a_stack_address(tmp_path):
    body = """void isotrace_run(const uint8_t *secret) {
    uint64_t s = *(uint64_t *)secret, x = (uintptr_t)&s;
    __asm__("xor %1, %0; xor %1, %0; add %1, %0" : "+&r"(x) : "r"(s)); isotrace_keep(&x, 8); }"""
    steps = []
    options = CheckOptions(methods=("trace",), generated_secrets=2)
    result = check_target(Target("t", write_target(tmp_path, body)), options, steps.append)
    assert (result.verdict, sum("CPU" in step for step in steps)) == ("clean", 1)


@pytest.mark.parametrize(("secret_bits", "checks"), [(2**40 - 1, 1), (3, 4)])
def test_a_wholly_secret_number_is_no_stack_address(tmp_path, secret_bits, checks):
    """Both have the value of one, and so would a limb now and then."""
    body = f"""#define OPAQUE(x) ({{ uint64_t o = (x); __asm__ volatile("" : "+r"(o)); o; }})
void isotrace_run(const uint8_t *secret) {{ uint64_t s = *(uint64_t *)secret, sum;
    sum = OPAQUE(OPAQUE(s) ^ OPAQUE(s)) & {secret_bits};
    sum = OPAQUE(sum ^ (uint64_t)&sum); __asm__("add $1, %0" : "+r"(sum)); isotrace_keep(&sum, 8); }}"""
    source, steps = write_target(tmp_path, body), []
    target = source_target(str(source), BuildOptions())
    assert check_target(target, CheckOptions(generated_secrets=2), steps.append).verdict == "clean"
    assert sum("under valgrind" in step for step in steps) == checks
