"""The Valgrind recorder computes some carries itself; a check holds its output to the CPU's."""

from itertools import product

import pytest

from support import check, write_target

SUMS = ("adcq", "adcxq", "adoxq", "adcl", "adcxl", "adoxl", "sbbq")
SOURCE = """
static uint64_t edges[] = {0, 1, 0xffffffff, 1ULL << 32, ~0ULL >> 1, 1ULL << 63, ~1ULL, ~0ULL};
#define PAIR(first, second) {                                                                    \\
    uint64_t x = edges[n & 7], y = edges[n >> 3 & 7], flags = (n >> 9 & 1) | (n >> 10) << 11;    \\
    __asm__("sub $128, %%rsp; push %2; popf;" first ";" second "; pushf; pop %2; add $128, %%rsp" \\
            : "+&r"(x), "+&r"(y), "+&r"(flags) : "r"(edges[n >> 6 & 7]) : "cc");                 \\
    sum = ((sum ^ sum >> 29) + x + 3 * y + 5 * (flags & 0x8d5)) * 0x9e3779b97f4a7c15; }
void isotrace_run(const uint8_t *secret) {
    uint64_t sum = 0;
    for (unsigned n = 0; n < 2048; n++) { PAIRS }
    isotrace_output(&sum, sizeof sum);
    isotrace_keep(secret, 1);
}"""


def applied(mnemonic, operand):
    width = "k" * mnemonic.endswith("l")
    return f'"{mnemonic} %{width}3, %{width}{operand}"'


def test_each_sum_passes_its_carries_to_each_other(tmp_path):
    with open("/proc/cpuinfo") as features:  # noqa: PTH123
        if "adx" not in features.read().split():
            pytest.skip("this CPU lacks ADX")
    pairs = " ".join(f"PAIR({applied(a, 0)}, {applied(b, 1)})" for a, b in product(SUMS, repeat=2))
    target = write_target(tmp_path, SOURCE.replace("PAIRS", pairs))
    result = check(tmp_path, target, "--secrets=2", "--tracer=valgrind")
    assert (result["verdict"], result["problems"]) == ("clean", [])
    assert "no-native-run" not in [limit["code"] for limit in result["limits"]]
