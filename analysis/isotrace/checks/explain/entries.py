"""The entries of isotrace.toml that would make values public."""

from isotrace.arch import architecture_of
from isotrace.binary.functions import lasting_name
from isotrace.checks.explain.grouping import Cut
from isotrace.checks.explain.origins import Value
from isotrace.host.wording import grouped
from isotrace.model.declassification import Declassification

_MOST_ENTRIES = 3


def entries_for(cut: Cut, is_open_ended: bool) -> list[Declassification]:
    """None at all unless each value has one. A buffer's argument is known only for a function's
    latest call, and is taken to be the same for its earlier ones.

    Where the secret decides how far a buffer is read, as in rejection sampling, it is open-ended.
    """
    placed = {(value.handover, value.call) for value in cut if value.argument}
    values = [v for v in cut if v.argument or (v.handover, v.call) not in placed]
    alike = grouped(((v.call.location, v.handover, v.argument), v) for v in values)
    entries = [_entry(same, is_open_ended) for same in alike.values()]
    return list(filter(None, entries)) if all(entries) and len(entries) <= _MOST_ENTRIES else []


def _entry(values: list[Value], is_open_ended: bool) -> Declassification | None:
    first = values[0]
    location, argument = first.call.location, first.argument
    symbol = location.function()
    # The C library chooses its functions by the CPU, and everything calls them.
    is_of_libc = architecture_of(location.module).c_runtime.match(location.module.name)
    if not symbol or symbol.start != location.offset or is_of_libc:
        return None
    name = lasting_name(symbol)
    if first.handover == "result":
        return Declassification(name, "return")
    if not argument:
        return None
    if first.handover == "argument":
        return Declassification(name, f"argument {argument}")
    offset = min(value.extent.start for value in values)
    return Declassification(
        name,
        f"*argument {argument}",
        size=max(max(v.extent.stop, v.written * is_open_ended) for v in values) - offset,
        when="entry" if first.is_given else "exit",
        offset=offset,
    )
