"""What `isotrace test` costs, as a ratio to plain Memcheck. Needs cargo, go and an idle machine.

.venv/bin/python benchmarks/runner_speed.py
"""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from check_speed import median_seconds

from isotrace.build.cache import scratch_folder
from isotrace.host.cpu_name import host_name

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
MOST = 5  # times Memcheck's time, for a test that passes


def rust_test(package: str, folder: Path) -> list[str]:
    options = ["--release", "--locked", "--test=constant_time", f"--target-dir={folder}"]
    command = ["cargo", "test", *options, "--quiet", "--no-run", "--message-format=json"]
    printed = subprocess.check_output(command, cwd=EXAMPLES / "rust" / package)
    programs = (json.loads(line).get("executable") for line in printed.splitlines())
    return [next(filter(None, programs))]


def go_test(name: str, folder: Path) -> list[str]:
    program = str(folder / "examples.test")
    command = ["go", "test", "-c", "-ldflags=-s -w", "-o", program]  # as `go test` links it
    subprocess.run(command, cwd=EXAMPLES / "go", check=True)
    return [program, f"-test.run={name}"]


# Each builds a test program in the folder, and gives its command line.
TESTS: dict[str, Callable[[Path], list[str]]] = {
    "Rust, a tag comparison": partial(rust_test, "subtle"),
    "Rust, an Ed25519 public key": partial(rust_test, "dalek"),
    "Go, a tag comparison": partial(go_test, "TestConstantTimeCompare"),
    "Go, HMAC-SHA-256 of 32 KiB": partial(go_test, "TestHMAC"),
}


def main() -> int:
    print(f"{host_name()}\n{'':30}{'Memcheck':>10}{'isotrace':>10}{'ratio':>7}")
    ratios = []
    with scratch_folder() as folder:
        for name, build in TESTS.items():
            program = build(folder)
            runners = {
                "memcheck": ["valgrind", "--quiet"],
                "isotrace": [sys.executable, "-m", "isotrace", "test"],
            }
            run = partial(subprocess.run, check=True, capture_output=True)
            plain, ours = median_seconds(
                {key: partial(run, [*runner, *program]) for key, runner in runners.items()}
            ).values()
            ratios.append(ours / plain)
            print(f"{name:30}{plain:8.2f} s{ours:8.2f} s{ratios[-1]:7.1f}")
    return int(max(ratios) > MOST)


if __name__ == "__main__":
    sys.exit(main())
