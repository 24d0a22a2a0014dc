"""The CPU and the libraries that one program is shown, as traces/unicorn reads them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from isotrace.arch.lifted.description import Description
from isotrace.arch.lifted.layout import MAX_ROOT_BYTES, Abi, ShownCpu
from isotrace.arch.lifted.registers import RegisterFile
from isotrace.build.sysroot import library_roots
from isotrace.host.errors import UsageError
from isotrace.model.limits import Limit, LimitCode
from isotrace.model.options import HOST_CPU


class ShownFeatures:
    def __init__(
        self,
        description: Description,
        file: RegisterFile,
        program: Path,
        sysroot: Path | None,
        feature_set: str,
    ) -> None:
        self._description, self._file, self._name = description, file, feature_set
        self._roots = [bytes(root) for root in library_roots(program, sysroot)]
        if any(len(root) >= MAX_ROOT_BYTES for root in self._roots):
            raise UsageError(f"--sysroot takes a path of less than {MAX_ROOT_BYTES} bytes")
        self.features = frozenset(description.feature_sets[feature_set])

    def __str__(self) -> str:
        return ", ".join(sorted(self.features))

    def __bytes__(self) -> bytes:
        description, machine = self._description, self._description.machine
        source = {name: source for name, source, _ in description.registers}
        shown = ShownCpu(
            architecture=machine.architecture,
            mode=machine.mode,
            model=machine.model,
            elf_machine=description.elf_machine,
            counter=machine.counter,
            stack_pointer=source[description.stack_pointer],
            thumb_status=machine.thumb_status,
            syscall_number=source[description.syscall_number],
            syscall_result=source[description.syscall_result],
            word_size=description.word_size,
            abi=description.abi,
            syscall_interrupt=machine.syscall_interrupt,
            platform=description.platform.encode(),
        )
        shown.request, shown.answer = map(source.get, description.request_registers)
        shown.first_root, shown.second_root = [*self._roots, b"", b""][:2]
        shown.syscall_arguments[:] = [source[name] for name in description.syscall_arguments]
        shown.sources[: len(self._file.sources)] = [*self._file.sources]
        for setting, (target, value) in zip(shown.settings, machine.settings, strict=False):
            setting.target, setting.value = target, value
        for sequence, request in zip(shown.sequences, description.requests, strict=False):
            code = bytes.fromhex(request)
            sequence.size, sequence.tail = len(code), len(request.split()[-1]) // 2
            sequence.code[: len(code)] = list(code)
        words = shown.leaf_features if description.abi == Abi.I386 else shown.capabilities
        for feature in map(description.features.__getitem__, self.features):
            words[feature.word] |= 1 << feature.bit
        return bytes(shown)

    def limits(self, engine: str, used: Iterable[str], has_threads: bool) -> Iterator[Limit]:
        name, used, sets = self._name, set(used), self._description.feature_sets
        if name == HOST_CPU:
            return
        smaller = [set(one) for one in sets.values() if set(one) < self.features]
        added = self.features.difference(*smaller)
        if smaller and not added & used:
            yield Limit(
                LimitCode.UNUSED_FEATURE,
                f"--cpu {name}: the features were shown, but none of their instructions ran",
            )
        if unshown := used - self.features:
            yield Limit(
                LimitCode.UNSHOWN_FEATURE,
                f"--cpu {name}: the code used {', '.join(sorted(unshown))} without being shown it",
            )
