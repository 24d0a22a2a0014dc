"""What `make test-rust` adds: other architectures, other commands, and an installed wheel."""

import json
import os
import subprocess
import sys

import pytest
from hatchling.builders.wheel import WheelBuilder

from isotrace.binary.elf import ElfFile
from isotrace.build.program import build_program
from isotrace.build.target import Target
from rust_packages import BY_HAND, USES_CRATE, leaking_lines, own_lines, write_package
from support import ROOT, check, isotrace, limit_codes

ARCHITECTURES = {
    "aarch64-unknown-linux-gnu": "aarch64",
    "armv7-unknown-linux-gnueabihf": "arm",
    "riscv64gc-unknown-linux-gnu": "riscv64",
    "i686-unknown-linux-gnu": "i686",
    "thumbv6m-none-eabi": "cortex-m",
    "thumbv7em-none-eabihf": "cortex-m",
    "riscv32imac-unknown-none-elf": "riscv32",
}
# Without the macro, so that it is the request sequence that marks.
REQUESTS = """#![no_std]
static TABLE: [u8; 256] = [1; 256];
#[no_mangle]
pub static isotrace_secret_size: usize = 4;
#[no_mangle]
pub unsafe extern "C" fn isotrace_run(secret: *const u8) {
    let mut constant = 5u8;
    isotrace::name("a constant", &constant);
    isotrace::classify(&mut constant);
    let revealed = isotrace::declassified(*secret);
    let at = if cfg!(feature = "leak") { constant } else { revealed };
    isotrace::keep(&core::ptr::read_volatile(TABLE.as_ptr().add(at as usize))); // leak
}
"""
PANIC_HANDLER = "#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }"


@pytest.mark.parametrize("triple", ["x86_64-unknown-linux-gnu", *ARCHITECTURES])
def test_each_architecture_hears_the_requests(tmp_path, triple):
    subprocess.run(["rustup", "target", "add", triple], check=True)
    options = (write_package(tmp_path, REQUESTS, USES_CRATE), f"--target={triple}")
    assert check(tmp_path, *options)["verdict"] == "clean"
    result = check(tmp_path, *options, "--features=leak")
    assert own_lines(result) == leaking_lines(REQUESTS)
    assert result["variants"][0]["architecture"] == ARCHITECTURES.get(triple, "x86-64")
    (finding,) = result["findings"]
    assert finding["depends_on"][0]["name"] == "a constant"
    assert f"--target={triple}" in finding["replay"]


def test_the_architecture_may_come_from_cargos_configuration(tmp_path):
    triple = "aarch64-unknown-linux-gnu"
    subprocess.run(["rustup", "target", "add", triple], check=True)
    manifest = write_package(tmp_path, BY_HAND)
    (tmp_path / ".cargo").mkdir()
    (tmp_path / ".cargo/config.toml").write_text(f'[build]\ntarget = "{triple}"')
    assert check(tmp_path, manifest)["variants"][0]["architecture"] == "aarch64"
    (tmp_path / "src/lib.rs").write_text(BY_HAND.replace("if cfg!", "if !cfg!"))
    os.utime(tmp_path / "src/lib.rs", (0, 0))
    assert check(tmp_path, manifest)["verdict"] == "leak"
    done = isotrace("timing", manifest)
    assert (done.returncode, "needs the real CPU" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("source", "tables"),
    [
        (BY_HAND, '[lib]\ncrate-type = ["staticlib"]\n[profile.release]\nlto = "thin"'),
        (BY_HAND, '[lib]\ncrate-type = ["dylib"]\n[profile.release]\ndebug = true'),
        (BY_HAND, '[profile.release]\nopt-level = 0\nsplit-debuginfo = "packed"'),
        (f"#![no_std]{BY_HAND}{PANIC_HANDLER}", '[profile.release]\npanic = "abort"'),
        (f"#![no_std]{BY_HAND}", '[profile.release]\npanic = "abort"\nlto = true'),
        (f"#![no_std]\nextern crate alloc;{BY_HAND}", ""),
    ],
    ids=range(6),
)
def test_every_kind_of_library(tmp_path, source, tables):
    manifest = write_package(tmp_path, source, tables)
    assert check(tmp_path, manifest)["verdict"] == "clean"
    assert own_lines(check(tmp_path, manifest, "--features=leak")) == leaking_lines(source)


def test_default_features_can_be_left_out(tmp_path):
    manifest = write_package(tmp_path, BY_HAND, 'default = ["leak"]')
    assert check(tmp_path, manifest)["verdict"] == "leak"
    assert check(tmp_path, manifest, "--no-default-features")["verdict"] == "clean"


def test_the_code_is_that_of_a_plain_release_build(tmp_path):
    """A build script is not told of debug information either."""
    source = BY_HAND.replace("    let at", "    core::hint::black_box(mixed(byte));\n    let at")
    source += """#[no_mangle] #[inline(never)]
    pub fn mixed(byte: u8) -> u64 {
        (0..byte as u64).map(|n| n.rotate_left(5)).filter(|n| n % 3 == 1).fold(7, |a, n| a * n ^ n)
    }"""
    manifest = write_package(tmp_path, source, '[lib]\ncrate-type = ["cdylib"]')
    (tmp_path / "build.rs").write_text(
        'fn main() { assert_eq!(std::env::var("DEBUG").unwrap(), "false") }'
    )
    subprocess.run(["cargo", "build", "--release", "--target-dir=plain"], cwd=tmp_path, check=True)
    checked = ElfFile(build_program(Target("mine", manifest), tmp_path).path)

    def code(elf):
        symbol = elf.symbol_named("mixed")
        return elf.bytes_at(symbol.start, symbol.size)

    assert checked.has_dwarf
    assert code(checked) == code(ElfFile(tmp_path / "plain/release/libmine.so")) != b""


def test_the_other_commands_take_a_package(tmp_path):
    write_package(tmp_path, BY_HAND)

    def run(*words):
        return isotrace(*words, cwd=tmp_path)

    leaky = ("Cargo.toml", "--features=leak")
    secrets = ("--secret=00000000", "--secret=ff000000")
    assert run("trace", "record", *leaky, *secrets, "-o", "traces/").returncode == 0
    assert run("trace", "diff", "traces/0.trace", "traces/1.trace").returncode == 1
    assert run("compare", "Cargo.toml", *leaky).returncode == 0
    assert run("check", *leaky, "--json=found.json").returncode == 1
    assert run("baseline", "found.json", "--reason=planted").returncode == 0
    (tmp_path / "src/lib.rs").write_text("pub fn moves_all() {}\n\n" + BY_HAND)
    assert run("check", *leaky, "--baseline=isotrace-baseline.toml").returncode == 0
    for state in ("ran", "cached"):
        assert run("matrix", *leaky, "--json=jobs.json", "--shard=1/2").returncode == 1
        (job,) = json.loads((tmp_path / "jobs.json").read_text())["results"]
        assert job["environment"]["state"] == state
    assert "release profile" in run("matrix", "Cargo.toml", "--flags=-O1").stderr
    assert run("gate", "Cargo.toml").returncode == 2


def test_a_suggested_entry_names_its_function_without_a_hash(tmp_path):
    source = """#[inline(never)]
    pub fn low_bits(secret: &[u8; 4]) -> usize { (secret[0] & secret[1]) as usize }
    fn run(secret: &[u8; 4]) -> u8 {
        use std::hint::black_box;
        black_box(&[1; 256])[black_box(low_bits as fn(_) -> usize)(secret) & 255]
    }
    isotrace::target!(run);"""
    write_package(tmp_path, source, USES_CRATE)
    (cause,) = check(tmp_path, "Cargo.toml")["causes"]
    assert [entry["function"] for entry in cause["if_public"]] == ["mine::low_bits"]
    (tmp_path / "isotrace.toml").write_text(
        'format = 1\n[[target]]\nfile = "Cargo.toml"\n[[target.declassify]]\n'
        'function = "mine::low_bits"\nvalue = "return"\nreason = "planted"'
    )
    assert check(tmp_path, "package")["verdict"] == "clean"


def test_timing_knows_that_a_target_classifies(tmp_path):
    source = "fn run(s: &[u8; 4]) -> u8 { let mut k = 1; isotrace::classify(&mut k); s[0] ^ k }"
    write_package(tmp_path, f"{source}\nisotrace::target!(run);", USES_CRATE)
    isotrace("timing", "Cargo.toml", "--seconds=1", "--json=timed.json", cwd=tmp_path)
    (result,) = json.loads((tmp_path / "timed.json").read_text())["results"]
    assert "timing-classified" in limit_codes(result)


def test_a_new_project_needs_only_the_wheel(tmp_path):
    """The dependencies are borrowed from this environment."""
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site, project = tmp_path / "site", tmp_path / "mine"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--target", site, wheel], check=True)
    path = f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def run(command):
        variables = {**os.environ, "PYTHONPATH": str(site), "PATH": path}
        options = {"cwd": project, "env": variables, "capture_output": True, "text": True}
        done = subprocess.run(["sh", "-c", command], **options)
        return done.returncode, done.stdout + done.stderr

    project.mkdir()
    assert run("cargo init --lib && isotrace init && isotrace check")[0] == 0
    assert str(site) not in (project / "ct/Cargo.toml").read_text()
    status, printed = run("cd ct && cargo test --release")
    assert (status, "CLEAN  constant_time" in printed) == (0, True), printed
    source = project / "ct/src/lib.rs"
    leaky = (
        "fold(0, |seen, (x, y)| seen | (x ^ y))",
        "position(|(x, y)| x != y).map_or(0, |at| at as u8 + 1)",
    )
    source.write_text(source.read_text().replace(*leaky))
    assert run("isotrace check")[0] == 1
    status, printed = run("cd ct && cargo test --release")
    assert (status, "LEAK  constant_time" in printed) == (1, True), printed
