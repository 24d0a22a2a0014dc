"""The CPU that one program is shown under one engine."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from isotrace.arch.protocol import Features
from isotrace.arch.x86_64 import cpu
from isotrace.arch.x86_64.isa_level import isa_level
from isotrace.arch.x86_64.layout import ShownCpu
from isotrace.model.limits import Limit, LimitCode
from isotrace.model.options import HOST_CPU


class ShownFeatures:
    def __init__(self, program: Path, feature_set: str, runnable: Features) -> None:
        self._name, self._level = feature_set, isa_level(program)
        self._wanted = cpu.wanted_features(feature_set) | cpu.level_features(self._level)
        self.features = self._wanted & runnable

    def __str__(self) -> str:
        return cpu.summarise(self.features)

    def __bytes__(self) -> bytes:
        cpuid = cpu.cpuid_leaves(self._name, self.features)
        shown = ShownCpu(leaf_count=len(cpuid))
        for number, ((leaf, subleaf), answer) in enumerate(cpuid.items()):
            shown.leaves[number] = (leaf, subleaf, leaf in cpu.LEAVES_WITH_SUBLEAVES, tuple(answer))
        return bytes(shown)

    def limits(self, engine: str, used: Iterable[str], has_threads: bool) -> Iterator[Limit]:
        name, used = self._name, set(used)
        if hidden := self._wanted - self.features - cpu.HINTS:
            coverable = hidden & cpu.FEATURE_SETS["avx512"].features
            shown_there = "them" if coverable == hidden else cpu.summarise(coverable)
            can_show = coverable and not has_threads  # which the emulator does not follow
            yield Limit(
                LimitCode.HIDDEN_FEATURES,
                f"CPU features hidden from the target, because {engine} cannot run them: "
                f"{cpu.summarise(hidden)}"
                + (f"; --cpu avx512 shows {shown_there}" if can_show else ""),
            )
        if added := self.features - cpu.wanted_features(name) - cpu.HINTS:
            yield Limit(
                LimitCode.ISA_LEVEL,
                f"--cpu {name}: the program or its libc needs x86-64-v{self._level}, so it was "
                f"also shown {cpu.summarise(added)}; code for older CPUs was not checked",
            )
        if name == HOST_CPU:
            return
        hallmark = cpu.FEATURE_SETS[name].hallmark
        if hallmark and not any(feature.startswith(hallmark) for feature in used):
            yield Limit(
                LimitCode.UNUSED_FEATURE,
                f"--cpu {name}: the feature was shown, but no {hallmark} instruction ran",
            )
        if unshown := used - self.features - cpu.HINTS:
            yield Limit(
                LimitCode.UNSHOWN_FEATURE,
                f"--cpu {name}: the code used {cpu.summarise(unshown)} without being shown it",
            )
