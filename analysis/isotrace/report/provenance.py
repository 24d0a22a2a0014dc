"""What is needed to repeat the results: the CPU, compilers, versions and seeds."""

import shlex
from collections.abc import Mapping

from isotrace.host.wording import first_few, grouped
from isotrace.model.bench import PEER_FUNCTIONS
from isotrace.report.inputs import Inputs

_LABELS = {
    "cpu": "CPU",
    "compiler": "Compiler",
    "flags": "Flags",
    "libs": "Libraries",
    "tracer": "Engine",
    "valgrind": "Valgrind",
    "peer": "Benchmark peer",
    "isotrace": "isotrace",
    "seed": "Seed",
    "random": "Randomness",
}


def provenance(inputs: Inputs) -> dict[str, list[str]]:
    """The values of each fact. Where the results disagree, each value names those that have it."""
    sources: list[tuple[str, Mapping[str, object]]] = []
    for result in inputs.checks:
        sources.append((result.title, result.environment))
        sources += [(result.title, {"tracer": variant.tracer}) for variant in result.variants]
    sources += [(f"timing of {t.result.title}", t.result.environment) for t in inputs.timings]
    sources += [("compare", comparison.environment) for comparison in inputs.comparisons]
    sources += [(leakage.target, {"tracer": leakage.tracer}) for leakage in inputs.leakages]
    for benchmark in inputs.benchmarks:
        sources.append(("bench", {"cpu": benchmark.cpu, "compiler": benchmark.compiler}))
        sources += [
            (r.kernel, {"peer": r.detail}) for r in benchmark.results if r.kernel in PEER_FUNCTIONS
        ]
    sources += [("papers", {"cpu": p.cpu, "compiler": p.compiler}) for p in inputs.papers]

    facts = {}
    for key, label in _LABELS.items():
        values = ((_text(environment.get(key)), name) for name, environment in sources)
        if users := grouped((value, name) for value, name in values if value):
            facts[label] = [
                f"{value} ({first_few(names, 4, '; ')})" if len(users) > 1 else value
                for value, names in users.items()
            ]
    return facts | {"Result files": [", ".join(inputs.files)]}


def _text(value: object) -> str:
    if isinstance(value, list):
        return shlex.join(map(str, value))
    return "" if value is None else str(value)
