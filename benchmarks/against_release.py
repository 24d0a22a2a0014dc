"""What commands cost, as ratios to a checkout of commit 45baaf6. Needs an idle machine.

git worktree add --detach ../release 45baaf6
.venv/bin/python benchmarks/against_release.py ../release [--rounds N] [ROW]...
"""

import argparse
import os
import resource
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]

# Arguments of isotrace, run in this checkout. The gate's names with a space are those of other
# architectures, which the release lacks.
COMMANDS = {
    "ten-lines": "check benchmarks/check_targets/ten_lines.c",
    "compare": "compare dword-scatter:w=4,bits=2048 dword-scatter:w=5,bits=2048",
    "five-families": r"gate --only '^(naive|(byte|word|dword)-scatter|mask)\S*$'",
    "gate": "gate",
}


class Cost(NamedTuple):
    wall: float
    cpu: float


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(checkout: Path, arguments: str) -> Cost:
    command = [sys.executable, "-m", "isotrace", *shlex.split(arguments)]
    environment = {**os.environ, "PYTHONPATH": str(checkout / "analysis")}
    wall, cpu = time.perf_counter(), cpu_seconds()
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"isotrace {arguments} failed in {checkout}:\n{done.stdout}{done.stderr}")
    return Cost(time.perf_counter() - wall, cpu_seconds() - cpu)


def median_costs(checkouts: list[Path], arguments: str, rounds: int) -> list[Cost]:
    """Interleaved, after one round that fills the cache."""
    _, *counted = ([cost(one, arguments) for one in checkouts] for _ in range(rounds + 1))
    return [
        Cost(statistics.median(c.wall for c in costs), statistics.median(c.cpu for c in costs))
        for costs in zip(*counted, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Times commands against those of a release.")
    parser.add_argument("release", type=Path, help="a checkout of commit 45baaf6")
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(COMMANDS)}; by default all")
    parser.add_argument("--rounds", type=int, default=1)
    given = parser.parse_intermixed_args()
    if not (given.release / "analysis" / "isotrace").is_dir():
        parser.error(f"{given.release} is no checkout of isotrace")
    if given.rounds < 1 or not COMMANDS.keys() >= set(given.rows):
        parser.error(f"give at least one round, and rows of {', '.join(COMMANDS)}")
    print(f"{'':16}{'release':>10}{'now':>10}{'ratio':>8}{'of CPU':>8}")
    for row in given.rows or COMMANDS:
        old, new = median_costs([given.release.resolve(), ROOT], COMMANDS[row], given.rounds)
        ratios = f"{new.wall / old.wall:8.2f}{new.cpu / old.cpu:8.2f}"
        print(f"{row:16}{old.wall:8.2f} s{new.wall:8.2f} s{ratios}", flush=True)


if __name__ == "__main__":
    main()
