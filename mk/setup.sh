#!/bin/sh
# Installs what is missing: system packages, then .venv with isotrace in it.
#   setup.sh run    for check-ct, compare and report
#   setup.sh test   for the tests and the linters too
set -eu
cd "$(dirname "$0")/.."
purpose=$1
python=${PYTHON:-python3}
required=
optional=

has_command() { command -v "$1" >/dev/null 2>&1; }
has_header() { has_command cc && echo "#include <$1>" | cc -E -x c - >/dev/null 2>&1; }
has_venv() { [ -x .venv/bin/pip ] || "$python" -c 'import ensurepip, venv' 2>/dev/null; }
has_msan() { [ -f "$(clang-14 -print-file-name=libclang_rt.msan-x86_64.a 2>/dev/null)" ]; }
has_actionlint() { has_command actionlint || [ -x .venv/bin/actionlint ]; }
need() { package=$1; shift; "$@" || required="$required $package"; }
want() { package=$1; shift; "$@" || optional="$optional $package"; }

# Some distributions keep an old python3, and a newer one beside it.
recent_python() {
    for candidate in "$python" python3.14 python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "setup: $python is not Python 3.11 or later. Name one with: make PYTHON=..." >&2
    return 2
}

if [ ! -x .venv/bin/pip ] && has_command "$python"; then
    python=$(recent_python)
fi

need gcc has_command gcc
need libc6-dev has_header stdio.h
need binutils has_command addr2line
need valgrind has_command valgrind
need python3-venv has_venv
want libgmp-dev has_header gmp.h
want libssl-dev has_header openssl/bn.h
want_cross() { # Debian's names for the compiler and for the architecture
    want "gcc-$1" has_command "$1-gcc"
    want "libc6-dev-$2-cross" test -f "/usr/$1/include/stdio.h"
}
want_cross aarch64-linux-gnu arm64
if [ "$purpose" = test ]; then
    want_cross arm-linux-gnueabihf armhf
    want_cross riscv64-linux-gnu riscv64
    want_cross i686-linux-gnu i386
    want lld-19 has_command ld.lld-19
    want qemu-user has_command qemu-aarch64
    want g++ has_command g++
    want libsodium-dev has_header sodium.h
    want libbearssl-dev has_header bearssl.h
    want musl-tools has_command musl-gcc
    want libclang-rt-14-dev has_msan
    want debuginfod has_command debuginfod-find
    want golang-go has_command go
    for program in clang-14 clang-16 clang-19 chromium pkg-config openssl; do
        want "$program" has_command "$program"
    done
fi

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

can_install() {
    has_command apt-get || return 1
    [ "$(id -u)" = 0 ] || { has_command sudo && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }; }
}

# The optional packages that this release of the distribution has.
available() {
    for package in $optional; do
        if apt-cache policy "$package" 2>/dev/null | grep -q 'Candidate: [0-9]'; then
            printf ' %s' "$package"
        fi
    done
}

install_packages() {
    echo "setup: installing with apt:$required$optional"
    as_root apt-get update -qq || true
    packages=$required$(available)
    # shellcheck disable=SC2086
    [ -z "$packages" ] || as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends $packages >/dev/null
}

# Optional packages are tried once; what then stays missing is skipped visibly where it is used.
tried=.venv/.tried-$purpose
[ "$(cat "$tried" 2>/dev/null)" != "$optional" ] || optional=
if [ -n "$required$optional" ] && ! { can_install && install_packages; }; then
    echo "setup: system packages are missing. Install them with:" >&2
    echo "    sudo apt-get install$required$optional" >&2
    [ -z "$required" ] || exit 2
fi

if [ ! -x .venv/bin/pip ]; then
    echo "setup: creating .venv with $("$python" --version)"
    "$python" -m venv .venv
fi
[ -z "$optional" ] || echo "$optional" >"$tried"

# A copied or moved checkout has a .venv whose programs still point at the old place.
stamp=.venv/.installed-$purpose
state="$(cat pyproject.toml mk/dependencies.py | cksum) $(pwd -P)"
if [ "$(cat "$stamp" 2>/dev/null)" != "$state" ]; then
    echo "setup: installing the Python packages"
    if [ "$purpose" = test ]; then extras='[dev]'; else extras=; fi
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".$extras"
    echo "$state" | tee .venv/.installed-run >"$stamp"
fi

# Debian's Rust is too old, and rustup is the user's to install.
has_rust_linters() { cargo clippy --version >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1; }
if [ "$purpose" = test ] && ! has_rust_linters; then
    has_command rustup && rustup component add clippy rustfmt ||
        echo "setup: the tests and linters of Rust need cargo, clippy and rustfmt: install rustup" >&2
fi

# Debian 12's Go is too old for these.
has_recent_go() { go list -f '{{context.ReleaseTags}}' runtime 2>/dev/null | grep -q 'go1\.21'; }
if [ "$purpose" = test ] && ! has_recent_go; then
    echo "setup: the tests and linters of Go need Go 1.21 or later" >&2
fi

# Debian has no actionlint. This version still builds with Debian 12's Go.
if [ "$purpose" = test ] && ! has_actionlint && has_command go; then
    echo "setup: building actionlint"
    GOBIN="$(pwd -P)/.venv/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7 ||
        echo "setup: actionlint could not be built, so its tests cannot run" >&2
fi

# pip compiles no editable package, and PYTHONDONTWRITEBYTECODE would keep it so.
.venv/bin/python -m compileall -q analysis
