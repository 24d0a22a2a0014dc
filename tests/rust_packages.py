"""Small Cargo packages for tests."""

import shutil

import pytest

from support import ROOT

needs_cargo = pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
USES_CRATE = f'[dependencies]\nisotrace = {{ path = "{ROOT / "harness/rust"}" }}\n'
# A lookup at the secret's first byte if the feature is on, and else at a public place.
BY_HAND = """
static TABLE: [u8; 256] = [1; 256];
#[no_mangle]
pub static isotrace_secret_size: usize = 4;
#[no_mangle]
pub unsafe extern "C" fn isotrace_run(secret: *const u8) {
    let byte = core::hint::black_box(*secret);
    let at = if cfg!(feature = "leak") { byte as usize } else { 3 };
    core::ptr::read_volatile(TABLE.as_ptr().add(at)); // leak
}
"""


def write_package(folder, source, manifest="", name="mine", file="src/lib.rs"):
    """It has the feature `leak`. `manifest` follows its tables."""
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(source)
    head = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'
    (folder / "Cargo.toml").write_text(f"{head}[features]\nleak = []\n{manifest}")
    return folder / "Cargo.toml"


def leaking_lines(source):
    return {at for at, line in enumerate(source.split("\n"), 1) if line.endswith("// leak")}


def own_frame(finding):
    return next(f for f in finding["stack"] if f["source"] and not f["is_library"])


def own_lines(result):
    return {own_frame(finding)["line"] for finding in result["findings"]}
