"""The benchmark: a panel for each operand size."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from isotrace.model.bench import PEER_FUNCTIONS, Benchmark
from isotrace.report.figures import style
from isotrace.report.inputs import Inputs

_PEER_COLOUR = "#c3c9d1"


def draw(inputs: Inputs) -> Figure | None:
    sizes = [
        (benchmark, bits)
        for benchmark in inputs.benchmarks
        for bits in sorted({row.bits for row in benchmark.results})
    ]
    if not sizes:
        return None
    tallest = max(len(_names(benchmark, bits)) for benchmark, bits in sizes)
    figure, axes = style.panels(len(sizes), 3, 0.7 + 0.22 * tallest)
    for panel, (benchmark, bits) in zip(axes, sizes, strict=False):
        _draw_size(panel, benchmark, bits)
    entries = [(Patch(color=style.BLUE), "kernel"), (Patch(color=_PEER_COLOUR), "OpenSSL or GMP")]
    style.legend(figure, entries)
    return figure


def _names(benchmark: Benchmark, bits: int) -> list[str]:
    names = [row.kernel for row in benchmark.results if row.bits == bits]
    names += [row.kernel for row in benchmark.not_measured if row.bits == bits]
    return sorted(names, key=lambda name: name in PEER_FUNCTIONS)


def _draw_size(panel: Axes, benchmark: Benchmark, bits: int) -> None:
    measured = {row.kernel: row for row in benchmark.results if row.bits == bits}
    names = _names(benchmark, bits)
    rows = [measured.get(name) for name in names]
    ticks = [row.ticks if row else 0 for row in rows]
    whiskers = [abs(row.ticks * row.spread) / 2 if row else 0 for row in rows]
    bars = panel.barh(
        range(len(names)),
        ticks,
        0.7,
        xerr=whiskers,
        color=[_PEER_COLOUR if name in PEER_FUNCTIONS else style.BLUE for name in names],
        error_kw={"ecolor": style.INK, "elinewidth": 0.8},
    )
    texts = [f"{row.ticks / 1000:,.0f}k" if row else "not measured" for row in rows]
    panel.bar_label(bars, texts, padding=3, fontsize=8)
    panel.set_yticks(range(len(names)), [style.label(name, 24) for name in names])
    panel.set_title(f"{bits} bits", fontweight="bold")
    panel.set_xlim(0, 1.3 * max(1, *(t + w for t, w in zip(ticks, whiskers, strict=True))))
    panel.invert_yaxis()
    panel.xaxis.set_major_locator(MaxNLocator(4))
    panel.xaxis.set_major_formatter(style.short_numbers())
