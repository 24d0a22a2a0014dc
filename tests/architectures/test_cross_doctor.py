"""The doctor on the other architectures."""

import importlib.metadata

import pytest

from isotrace.build import toolchain
from isotrace.build.cross import CROSS_COMPILERS
from isotrace.project.doctor import proofs
from isotrace.project.doctor.inventory import inventory
from support import slow_but


@pytest.mark.parametrize("architecture", slow_but(["aarch64", "cortex-m4"], CROSS_COMPILERS))
def test_each_architecture_is_proved(architecture):
    if obstacle := CROSS_COMPILERS[architecture].obstacle():
        pytest.skip(obstacle)
    diagnosis = proofs.prove_architecture(architecture)
    assert diagnosis.state == "ok", diagnosis.detail


def test_what_is_missing_is_named_and_nothing_is_proved_without_it(tmp_path, monkeypatch):
    def not_installed(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", not_installed)
    monkeypatch.setenv("PATH", str(tmp_path))
    toolchain._banner.cache_clear()
    parts = {part.part: part for part in inventory()}
    assert "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" in parts["aarch64 compiler"].remedy
    assert parts["cortex-m0 compiler"].remedy.endswith("install clang lld")
    assert "unicorn" in parts["Unicorn"].remedy
    *_, last = proofs.proofs(list(parts.values()), ["aarch64"])
    assert (last.state, "Unicorn, pypcode, aarch64 compiler" in last.detail) == ("skipped", True)
