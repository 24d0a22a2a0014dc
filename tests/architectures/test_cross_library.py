"""The library on the other architectures: its results, and the commands that check it there."""

import json
import os
import random
import shlex
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest

from forked_cli import run_forked
from isotrace.build.cross import CROSS_COMPILERS, LINUX_COMPILERS, CrossGcc
from isotrace.build.target import BuildOptions
from isotrace.kernels import KERNELS
from isotrace.kernels.library import include_folder, library_archive
from isotrace.project.gate import for_build, read_expectations
from support import ROOT, isotrace, says, slow_but, write_target

QEMU = {
    "aarch64": "aarch64",
    "armhf": "arm",
    "riscv64": "riscv64",
    "i686": "i386",
    "cortex-m0": "arm",
    "cortex-m4": "arm",
    "riscv32": "riscv32",
}
PORTABLE = [name for name, kernel in KERNELS.items() if not kernel.cpu]
# -O0 is quick to build, and calls most of the compiler's helpers. AArch64 shares its usual build
# with the test of compare. mk/matrix.mk asks for more levels.
BUILDS = [(name, "" if name == "aarch64" else "-O0") for name in CROSS_COMPILERS]
if levels := os.environ.get("ISOTRACE_LIBRARY_LEVELS"):
    BUILDS = list(product(CROSS_COMPILERS, levels.split(",")))
CLEAN = "void isotrace_run(const uint8_t *secret) { isotrace_keep(secret, 1); }"


def compiler(architecture):
    if obstacle := CROSS_COMPILERS[architecture].obstacle():
        pytest.skip(obstacle)
    return CROSS_COMPILERS[architecture].command()


def command(folder, *arguments):
    return run_forked(*arguments, cwd=folder, timeout=600)


def size_of(number):
    return (number.bit_length() + 7) // 8


def sample_jobs():
    """With every carry set, with halves of limbs that are zero, and with short and long moduli."""
    bits, ones = random.Random(1).getrandbits, 2**512 - 1
    jobs = [(ones - 1, 0xFFFF, ones), (ones, 0xFFF, 2**511 + 1), (5, 0, 7), (0, 3, 1)]
    jobs.append((ones // (2**32 + 1), 0x1234, 2**480 + 2**32 + 1))
    return jobs + [(bits(2 * n), bits(21), bits(n) | 1) for n in (31, 33, 64, 97, 512, 1000)]


def jobs_header(jobs):
    def literal(number):
        data = number.to_bytes(size_of(number), "little")
        return '{"' + "".join(f"\\x{byte:02x}" for byte in data) + f'", {len(data)}}}'

    rows = ",".join("{" + ",".join(map(literal, job)) + "}" for job in jobs)
    names = ",".join(map(json.dumps, PORTABLE))
    return f"const char *kernels[] = {{{names}}};\nconst struct job jobs[] = {{{rows}}};\n"


@pytest.mark.parametrize(("architecture", "level"), slow_but(["aarch64", "cortex-m0"], BUILDS))
def test_every_portable_kernel_agrees_with_pow(tmp_path, architecture, level):
    """Bare metal is linked without the compiler's helpers."""
    cc, qemu, jobs = compiler(architecture), f"qemu-{QEMU[architecture]}", sample_jobs()
    if not shutil.which(qemu):
        pytest.skip(f"{qemu} is not installed")
    (tmp_path / "jobs.h").write_text(jobs_header(jobs))
    bare = ["-nostdlib", "-ffreestanding", ROOT / "harness/bare/runtime.c"]
    build = [
        *shlex.split(cc),
        *(f"-I{folder}" for folder in (tmp_path, include_folder(), ROOT / "harness")),
        *([] if architecture in LINUX_COMPILERS else bare),
        Path(__file__).with_name("library_powers.c"),
        library_archive(BuildOptions(cc, tuple(level.split()))),
    ]
    subprocess.run([*build, "-static", "-o", tmp_path / "powers"], check=True)
    printed = subprocess.check_output([qemu, tmp_path / "powers"])
    expected = b"".join(pow(*job).to_bytes(size_of(job[2]), "little") for job in jobs)
    each = (printed[n * len(expected) :][: len(expected)] for n in range(len(PORTABLE)))
    assert [name for name, got in zip(PORTABLE, each, strict=True) if got != expected] == []


@pytest.mark.parametrize("kernel", ["bps-avx2", "mask:multiplier=adx"])
def test_an_x86_kernel_is_refused(tmp_path, kernel):
    done = command(tmp_path, "check", kernel, "--cc", compiler("aarch64"))
    assert (done.returncode, says([done.stderr], "x86-64 code", "for aarch64")) == (2, True)


@pytest.mark.parametrize("arguments", [("timing", "target.c"), ("bench", "mask")], ids=" ".join)
def test_nothing_emulated_is_timed(tmp_path, arguments):
    write_target(tmp_path, CLEAN)
    done = command(tmp_path, *arguments, "--cc", compiler("aarch64"))
    assert (done.returncode, says([done.stderr], "needs the real CPU", "aarch64")) == (2, True)


def test_compare_tells_w4_from_w5_and_measures_no_time(tmp_path):
    kernels = (f"dword-scatter:w={w},bits=128" for w in (4, 5))
    build = ("--cc", compiler("aarch64"))
    done = command(tmp_path, "compare", *kernels, *build, "--secrets=2", "--json=out.json")
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "out.json").read_text())["results"]
    assert [result["observers"]["line"]["equal"] for result in results] == [True, False]
    for result in results:
        assert result["observers"]["byte"]["read_back"] and not result["cycles"]
        assert says(result["not_checked"], "timing and cycles were not measured", "aarch64")


def test_the_gate_does_not_pass_without_the_cross_compiler(tmp_path):
    done = isotrace("gate", "--only", "mask.* on aarch64", env={"PATH": str(tmp_path)})
    assert done.returncode == 3
    assert says([done.stdout], "NO COMPILER", "aarch64-linux-gnu-gcc is not installed")
    assert "PASSED" not in done.stdout


def test_a_cross_compiler_without_its_c_library_counts_as_missing(tmp_path, monkeypatch):
    (tmp_path / "toy-gcc").write_text("#!/bin/sh\necho crt1.o\n")
    (tmp_path / "toy-gcc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    toy = CrossGcc("toy", "toy", LINUX_COMPILERS["aarch64"].platform)
    assert toy.obstacle() == "toy-gcc has no C library"


def test_a_chosen_build_runs_the_entries_of_its_architecture():
    def architectures(**settings):
        return {e.architecture for e in for_build(read_expectations(None, False), settings)}

    assert architectures() == {None, "aarch64"}
    assert architectures(cflags=("-Os",)) == {None}
    assert architectures(cc=compiler("aarch64")) == {"aarch64"}


def test_the_matrix_names_architectures_and_reuses_their_results(tmp_path):
    body = "void isotrace_run(const uint8_t *s) { if (*s & 1) isotrace_keep(s, 1); }"
    m0, answer = compiler("cortex-m0"), tmp_path / "out.json"
    arguments = ("matrix", write_target(tmp_path, body).name, f"--cc={m0}", "--flags=-O2")
    for state in ("ran", "cached"):
        done = command(tmp_path, *arguments, "--secrets=2", "--json", answer)
        assert json.loads(answer.read_text())["results"][0]["environment"]["state"] == state
        assert says(done.stdout.splitlines(), "target.c", "cortex-m", m0, "LEAK")
