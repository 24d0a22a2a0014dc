"""Suspected findings end with a witness, a proof or a reason, and a proof is never wrong."""

import json
import re
import subprocess
import sys

import pytest

import isotrace as api
from isotrace.host import process
from soundness.cancelling import outcomes_of, twins_for
from soundness.platforms import PLATFORMS
from support import (
    check,
    finding_lines,
    isotrace,
    limit_codes,
    lines_reported,
    marked_lines,
    slow_but,
    write_target,
)

HEAD = """#include <stdlib.h>
#include <string.h>
static volatile uint32_t sink, count = 32; static volatile uint8_t table[8192] __attribute__((aligned(4096)));
static inline __attribute__((always_inline)) uint32_t H(uint32_t x) { __asm__ volatile("" : "+r"(x)); return x; }
static inline __attribute__((always_inline)) uint32_t word(const uint8_t *s) { uint32_t x; memcpy(&x, s, 4); return x; }
#define MIX(x) H(((x) ^ (x) >> 13) * 0x9e3779b1 + 77)
#define RARE(x) (H(MIX(x) ^ 0x1badc0de) == 0)
#define NONE(x) (H(H(x) + 5) - (x) - 5)
"""
SCAN = """uint64_t entries[32];
void isotrace_run(const uint8_t *s) { uint64_t index = s[0] & 31, out = 0;
    for (uint32_t round = 0; round < 300; round++)
        for (uint64_t i = 0, n = count; i < n; i++) { uint64_t gap = i - index; out |= entries[i] & (((gap | -gap) >> 63) - 1); }
    isotrace_keep(&out, 8); }"""
AARCH64 = "--cc=aarch64-linux-gnu-gcc"


def checked(folder, body, *options):
    return check(folder, write_target(folder, HEAD + body), "--secrets=2", *options)


def leaks_where_marked(folder, body, *options):
    result = checked(folder, body, *options)
    assert finding_lines(result) == marked_lines(HEAD + body)
    return result


def statuses(result):
    return [finding["status"] for finding in result["findings"]]


def reason(result):
    (finding,) = result["findings"]
    assert (finding["status"], result["refuted"]) == ("suspected", [])
    return finding["reason"]


@pytest.mark.parametrize("platform", slow_but(["", "aarch64"], ["", *PLATFORMS]))
def test_what_cancels_is_refuted_and_what_almost_does_is_confirmed(platform):
    twins = twins_for(len(platform), platform)
    outcomes = outcomes_of(twins)
    assert outcomes["cancels: refuted"] + outcomes["cancels: clean"] == len(twins.lines), twins
    assert outcomes["almost: confirmed"] == len(twins.lines), twins


def test_a_table_scan_that_counts_in_the_secret_is_clean_although_memcheck_reports_it(tmp_path):
    result = checked(tmp_path, SCAN)
    assert result["verdict"] == "clean"
    assert {finding["kind"] for finding in result["refuted"]} == {"address", "branch"}
    for finding in result["refuted"]:
        assert "memcheck" in finding["found_by"]
        assert "the secret cancels" in finding["reason"]
    assert set(result["methods"]["memcheck"].values()) == {"clean"}
    assert checked(tmp_path, SCAN, "--solver-steps=0")["verdict"] == "leak"


@pytest.mark.parametrize("options", [(), (AARCH64,)])
def test_a_leak_behind_a_rare_branch_is_found_too(tmp_path, options):
    body = """void isotrace_run(const uint8_t *s) {
    if (RARE(word(s))) { // leak
        sink = 1;
        if (RARE(word(s + 4) + word(s))) // leak
            sink = table[RARE(word(s + 8))]; // leak
    } }"""
    result = leaks_where_marked(tmp_path, body, *options)
    assert statuses(result) == ["confirmed"] * 3
    for finding in result["findings"][-1:]:
        shown = subprocess.run(finding["replay"], shell=True, cwd=tmp_path, capture_output=True)
        assert shown.returncode == 1


def test_one_execution_in_many_that_leaks_is_enough(tmp_path):
    body = """void isotrace_run(const uint8_t *s) { uint32_t x = word(s);
    for (uint32_t i = 0; i < 40 * count; i++)
        sink = table[(NONE(x) & 255) + H(RARE(x) & H(i == 1000))]; // leak
}"""
    assert statuses(leaks_where_marked(tmp_path, body)) == ["confirmed"]


@pytest.mark.parametrize("cc", ["gcc", "clang-19", "aarch64-linux-gnu-gcc"])
def test_a_remainder_stays_within_its_line_unless_it_just_passes_the_end(tmp_path, cc):
    body = """void isotrace_run(const uint8_t *s) { uint32_t x = word(s); uint64_t y; memcpy(&y, s, 8);
    sink = table[16 + H(x) % 48];
    sink = table[57 + H(x) % 7];
    sink = table[24 + y % 40];
    sink = table[12 + H(x) % 3329 / 64 + 64 * RARE(x) - 1]; // leak
    sink = table[(H(x) % 3329 + H(x) / 3329 * 3329 == x ? 0 : 64) + (x & 1)];
    sink = table[17 + H(x) % 48]; // leak
    sink = table[40 + (int32_t)H(x) % 24];
    sink = table[23 + (int64_t)y % 24];
}"""
    result = leaks_where_marked(tmp_path, body, f"--cc={cc}", "--observer=line")
    assert statuses(result) == ["confirmed"] * 2
    assert len(result["refuted"]) >= 5
    assert len(result["finer_findings"]) == 6


def test_a_proof_for_a_line_says_that_it_rests_on_the_heaps_layout(tmp_path):
    body = """static volatile uint8_t *block;
void isotrace_setup(void) { block = aligned_alloc(64, 128); }
void isotrace_run(const uint8_t *s) { sink = block[16 + word(s) % 48]; }"""
    result = checked(tmp_path, body, "--observer=line")
    assert (result["verdict"], "heap-layout" in limit_codes(result)) == ("clean", True)


def test_a_proof_for_a_line_is_made_for_every_alignment_of_the_stack(tmp_path):
    body = """void isotrace_run(const uint8_t *s) { volatile uint8_t local[64] __attribute__((aligned(16)));
    sink = local[H(47 * RARE(word(s)) + NONE(word(s + 4)))]; // leak
}"""
    leaks_where_marked(tmp_path, body, "--observer=line", "--tracer=emulator")


def test_a_store_that_taint_lost_sight_of_is_not_refuted_for_a_coarse_observer(tmp_path):
    """Taint cannot bound the first address, so it does not know that the second load may hit it."""
    body = """void isotrace_run(const uint8_t *s) { uint32_t x = word(s);
    table[NONE(x) + RARE(x)] = 1; // leak
    if (table[1]) sink = 1;
}"""
    assert checked(tmp_path, body, "--observer=line")["verdict"] == "leak"


def test_a_store_that_taint_lost_sight_of_is_not_refuted_if_a_public_value_moves_it(tmp_path):
    body = """void isotrace_run(const uint8_t *s) { uint32_t shown = RARE(word(s + 4));
    isotrace_declassify(&shown, 4);
    table[NONE(word(s)) + shown] = s[8]; // leak
    if (table[1]) sink = 1;
}"""
    assert leaks_where_marked(tmp_path, body, "--tracer=emulator")["refuted"] == []


def test_what_formulas_narrow_to_a_line_says_that_it_rests_on_the_heaps_layout(tmp_path):
    body = """static volatile uint8_t *block;
void isotrace_setup(void) { block = aligned_alloc(64, 128); }
void isotrace_run(const uint8_t *s) { table[NONE(word(s))] = s[4] & 31; sink = block[table[0]]; }"""
    result = checked(tmp_path, body, "--observer=line", "--tracer=emulator")
    assert (result["verdict"], "heap-layout" in limit_codes(result)) == ("clean", True)


def test_vector_code_has_formulas_and_none_stays_in_a_cleared_upper_half(tmp_path):
    body = """void isotrace_run(const uint8_t *s) { uint32_t first = RARE(word(s)), upper, equal;
    __asm__("vmovd %1, %%xmm0; vpbroadcastd %%xmm0, %%ymm0; vpslld $1, %%xmm0, %%xmm0;"
            "vextracti128 $1, %%ymm0, %%xmm0; vmovd %%xmm0, %0" : "=r"(upper) : "r"(first) : "xmm0");
    sink = table[(upper ^ first) & 1]; // leak
    __asm__("vmovdqu (%1), %%xmm0; vpaddb %%xmm0, %%xmm0, %%xmm1; vpshufd $57, %%xmm0, %%xmm0;"
            "vpsubd %%xmm1, %%xmm0, %%xmm0; vpcmpeqb %2, %%xmm0, %%xmm0; vpmovmskb %%xmm0, %0"
            : "=r"(equal) : "r"(s), "m"("0123456789abcde") : "xmm0", "xmm1", "memory");
    if (H(equal & 0xfff) == 0xfff) sink = 1; // leak
}"""
    result = leaks_where_marked(tmp_path, body, "--tracer=emulator", "--cpu=avx2")
    assert statuses(result) == ["confirmed"] * 2


def test_a_proof_holds_for_every_declassified_value(tmp_path):
    body = """void isotrace_run(const uint8_t *s) { uint32_t x = word(s), shown = RARE(word(s + 4));
    isotrace_declassify(&shown, 4);
    sink = table[(NONE(x) + shown) & 255];
    sink = table[(H(x * shown) + NONE(x)) & 255]; // leak
}"""
    assert len(leaks_where_marked(tmp_path, body)["refuted"]) == 1


def test_a_proof_holds_for_every_value_of_the_public_bits(tmp_path):
    body = """const uint8_t isotrace_public_bits[16] = {0, 0, 0, 0, 255, 255, 255, 255};
void isotrace_run(const uint8_t *s) { uint32_t x = word(s), known = word(s + 4);
    sink = table[(NONE(x) + known) & 255];
    sink = table[(H(x * RARE(known)) + NONE(x)) & 255]; // leak
}"""
    assert len(leaks_where_marked(tmp_path, body, "--tracer=emulator")["refuted"]) == 1


def test_a_term_does_not_outlive_what_the_kernel_or_an_opaque_instruction_wrote(tmp_path):
    body = """#include <unistd.h>
void isotrace_run(const uint8_t *s) { int ends[2]; uint32_t first = RARE(word(s)), other = RARE(word(s + 4));
    volatile uint32_t copy = first; uint32_t in_register = first;
    if (pipe(ends) || write(ends[1], &other, 4) != 4 || read(ends[0], (void *)&copy, 4) != 4) abort();
    sink = table[(copy ^ first) & 1]; // leak
    __asm__("pext %2, %1, %0" : "+r"(in_register) : "r"(other), "r"(1));
    sink = table[(in_register ^ first) & 1]; // leak
}"""
    assert leaks_where_marked(tmp_path, body, "--tracer=emulator", "--cpu=adx")["refuted"] == []


def test_an_allocations_size_is_not_refuted_by_the_allocators_first_access(tmp_path):
    body = """void isotrace_run(const uint8_t *s) {
    isotrace_keep(malloc(16 + 64 * RARE(word(s))), 0); // leak
}"""
    assert leaks_where_marked(tmp_path, body)["refuted"] == []


@pytest.mark.parametrize(
    ("body", "words", "options"),
    [
        ("if (RARE(word(s) / (count | 1) + NONE(word(s)))) sink = 1;", "no formula", ()),
        (
            "uint32_t x = word(s), y = word(s + 4);"
            "for (int i = 0; i < 12; i++) x = MIX(x + y), y = MIX(y ^ x) + word(s);"
            "if (H(x | y) == 0) sink = 1;",
            "--solver-steps",
            ("--solver-steps=3000",),
        ),
        ("if (RARE(word(s))) sink = 1;", "no further secrets", ("--checks=taint",)),
    ],
)
def test_what_stays_open_says_why(tmp_path, body, words, options):
    result = checked(tmp_path, f"void isotrace_run(const uint8_t *s) {{ {body} }}", *options)
    result["findings"] = [f for f in result["findings"] if f["kind"] == "branch"]
    assert words in reason(result)


def test_nothing_is_refuted_after_a_branch_in_the_preparation(tmp_path):
    body = """static volatile uint32_t weight = 1;
void isotrace_prepare(uint8_t *s) { if (RARE(word(s + 4))) weight = 2; }
void isotrace_run(const uint8_t *s) { uint32_t x = word(s); if (H(x * weight) - x) sink = 1; }"""
    assert "before isotrace_run" in reason(checked(tmp_path, body))


def test_a_solver_that_fails_leaves_the_finding_suspected(tmp_path, monkeypatch):
    body = "void isotrace_run(const uint8_t *s) { if (H(s[0] | 1) + H(s[0] & 1) - s[0] - 1) sink = 1; }"
    target = write_target(tmp_path, HEAD + body)
    assert "solver has proved" in api.check(target, secrets=2).refuted[0].reason
    monkeypatch.setattr(
        process, "own_python", lambda *_: [sys.executable, "-c", "import os; os.abort()"]
    )
    result = api.check(target, secrets=2)
    assert (result.verdict, result.findings[0].reason) == (
        "leak",
        "the solver was killed by SIGABRT",
    )


def test_a_key_of_the_set_up_gets_the_solvers_witness(tmp_path):
    body = """static uint8_t key[16] = "0123456789abcde";
void isotrace_setup(void) { isotrace_classify(key, 16); }
void isotrace_run(const uint8_t *s) { isotrace_keep(s, 1);
    if (RARE(word(key + 8))) sink = 1; // leak
}"""
    (finding,) = leaks_where_marked(tmp_path, body)["findings"]
    assert (finding["status"], set(finding["secret_bytes"]) <= {8, 9, 10, 11}) == (
        "confirmed",
        True,
    )


def test_a_built_program_is_settled_too(tmp_path):
    main = """#include <valgrind/memcheck.h>
int main(void) { uint8_t key[8] = "0123456"; VALGRIND_MAKE_MEM_UNDEFINED(key, 8);
    sink = table[NONE(word(key)) & 255];
    if (RARE(word(key + 4))) sink = 1;
}"""
    source = write_target(tmp_path, HEAD + main)
    headers = isotrace("headers").stdout.strip()
    subprocess.run(["cc", "-O2", "-g", f"-I{headers}", source, "-o", tmp_path / "test"], check=True)
    result = check(tmp_path, "--program", tmp_path / "test")
    assert ({kind for kind, _ in lines_reported(result)}, statuses(result)) == (
        {"branch"},
        ["confirmed"],
    )
    assert [finding["kind"] for finding in result["refuted"]] == ["address"]


def test_a_clean_target_loads_neither_the_lifter_nor_the_solver(tmp_path):
    target = write_target(tmp_path, "void isotrace_run(const uint8_t *s) { isotrace_keep(s, 1); }")
    done = isotrace("check", target, "--secrets=2", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.returncode, "iced_x86" in done.stderr) == (0, True)
    assert not [name for name in ("pypcode", "bitwuzla") if name in done.stderr]


def test_the_terminal_and_sarif_say_what_was_refuted_and_why_the_rest_is_open(tmp_path):
    body = """void isotrace_run(const uint8_t *s) { uint32_t x = word(s);
    sink = table[NONE(x) & 255];
    if (RARE(x)) sink = 1; }"""
    target, sarif = write_target(tmp_path, HEAD + body), tmp_path / "out.sarif"
    printed = isotrace("check", target, "--checks=taint", "--sarif", sarif).stdout
    assert re.search(r"refuted +address at \S+target.c:12: the secret cancels", printed)
    assert re.search(r"not settled +the solver has found a secret", printed)
    alert, *_ = json.loads(sarif.read_text())["runs"][0]["results"]
    assert "no further secrets" in alert["properties"]["notSettled"][0]
