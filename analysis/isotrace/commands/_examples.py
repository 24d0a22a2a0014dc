"""The examples that end each command's help. A test parses every one."""

import click

EXAMPLES = {
    "": ["doctor", "init", "check target.c", "check dword-scatter:w=5 --observer line"],
    "baseline": [
        "check rsa.c --json result.json",
        'baseline result.json --reason "Only the length leaks"',
        "check rsa.c --baseline isotrace-baseline.toml",
    ],
    "bench": ["bench mask --bits 2048"],
    "check": [
        "check",
        "check rsa.c --cc clang --cflags=-Os --libs=-lgmp",
        "check ct/Cargo.toml --features simd --target aarch64-unknown-linux-gnu",
        "check target.c --sarif ct.sarif --junit ct.xml",
        "check --program -- ./ctime_tests --quick",
    ],
    "compare": ["compare dword-scatter:w=4 dword-scatter:w=5"],
    "diff": ["diff main.json branch.json", "diff main.json branch.json --markdown comment.md"],
    "doctor": ["doctor"],
    "gate": ["gate --only ^mask", "gate --cc clang --cflags=-Os --junit gate.xml"],
    "init": ["init", "init mylib --ci gitlab"],
    "list": ["list"],
    "matrix": [
        "matrix rsa.c --cc gcc,clang --flags=-O2,-Os --cpu baseline,adx",
        "matrix --shard 2/4 --json shard-2.json",
    ],
    "merge": ["merge shard-*.json --sarif isotrace.sarif"],
    "papers": ["papers gueron --json papers.json"],
    "report": ["report check.json timing.json --out report"],
    "run": ["run mask 2 10001 c5f3"],
    "schema": ["schema > result.schema.json"],
    "test": ["test target/release/deps/ct-0f3a", "test --observer line ./tests --nocapture"],
    "timing": ["timing target.c --seconds 30", "timing samples.csv"],
    "trace": ["trace record target.c -o a.trace", "trace diff a.trace b.trace"],
    "trace diff": [
        "trace diff a.trace b.trace --observer line",
        "trace diff target.c --secret 00ff --secret 01ff",
    ],
    "trace export": ["trace export a.trace -o pinatrace.out"],
    "trace import": ["trace import pinatrace.out -o a.trace"],
    "trace record": ["trace record target.c --secret 00ff -o a.trace"],
    "trace show": ["trace show a.trace --from 100 --limit 50"],
}


def add_examples(command: click.Command, name: str) -> None:
    """To it and its subcommands, except those whose help has its own."""
    if name in EXAMPLES and "Example" not in f"{command.help} {command.epilog}":
        lines = (f"  isotrace {example}" for example in EXAMPLES[name])
        command.epilog = "\n".join(["\b", "Examples:", *lines])
    # click would cut the line in the list of commands short.
    command.short_help = " ".join((command.help or "").partition("\n\n")[0].split())
    for inner, subcommand in getattr(command, "commands", {}).items():
        add_examples(subcommand, f"{name} {inner}")
