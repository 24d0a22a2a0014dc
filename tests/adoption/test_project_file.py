"""Reading isotrace.toml."""

import json
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from isotrace.build.target import BuildOptions
from isotrace.host.errors import UsageError
from isotrace.model.declassification import Declassification
from isotrace.model.options import CheckOptions
from isotrace.project.config import values
from isotrace.project.config.project import read_project
from isotrace.project.config.settings import KEYS, build_options_of, check_options_of, checked
from support import ROOT

SAMPLE = Path(__file__).parent / "samples" / "format-1.toml"
TARGET = 'format = 1\n[[target]]\nfile = "a.c"\n'
RETURN = TARGET + '[[target.declassify]]\nfunction = "f"\nvalue = "return"\n'
BUFFER = RETURN.replace("return", "*argument 1") + 'reason = "r"\n'
shares_its_folder = settings(
    max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def read(write):
    return lambda content: read_project(write("isotrace.toml", content)).requests


def test_format_1_is_read_as_it_always_was():
    signing, control, kernel, program, package = read_project(SAMPLE).requests
    assert (signing.name, signing.subject) == ("café", "ct/sign.c")
    assert build_options_of(signing.settings) == BuildOptions(
        "gcc",
        ("-Isrc/private headers", "-Iinclude", "-DNDEBUG=1", "-DLIMBS=8", "-O3", "-fno-plt", "-Os"),
        ("build/libmine.a", "-lgmp"),
        (Path("src/field.c"), Path("src/limbs.S"), Path("src/util.c")),
    )
    assert signing.options == CheckOptions(
        observer="line",
        methods=("taint", "trace", "timing"),
        cpus=("baseline", "adx"),
        tracer="valgrind",
        strict=True,
        randomness_is_secret=True,
        latency="vendor",
        solver_steps=5000,
        require_complete=True,
        allow_limits=("hidden-features", "system-calls"),
        seed=7,
        timeout=90,
        timing_seconds=2.5,
        environment=(("BACKEND", "portable"), ("TRACE", "0")),
        generated_secrets=32,
        secrets=("00ff", "vectors/keys.txt"),
        publics=("vectors/messages",),
        public_bits="8000",
    )
    assert signing.settings["baseline"] == "ct/accepted.toml"
    assert signing.settings["says"] == {"multiplier": "adx"}
    assert signing.axes == {
        "compilers": ("gcc", "clang"),
        "flags": (("-O2",), ("-Os", "-flto")),
        "cpus": ("baseline", "adx"),
    }
    assert (control.name, control.settings["expect"]) == ("control", "leak")
    assert (control.axes["flags"], control.axes["cpus"]) == ((("-O2",),), ("host", "avx512"))
    assert (kernel.name, kernel.subject) == ("mask:bits=512", "mask:bits=512")
    assert (program.name, program.subject) == ("ctime_tests", ("build/ctime_tests", "--quick"))
    (entry,) = program.options.declassify
    assert (entry.function, entry.file, entry.when) == ("expand", "src/matrix.c", "entry")
    assert (entry.argument, entry.offset, entry.size_argument) == (2, 8, 3)
    assert (package.name, package.subject) == ("rust", "rust/Cargo.toml")
    assert build_options_of(package.settings) == BuildOptions(
        features=("simd",), default_features=False, triple="aarch64-unknown-linux-gnu"
    )


def test_the_sample_and_the_manual_have_every_key():
    manual = (ROOT / "docs" / "configuration.md").read_text()
    document = tomllib.loads(SAMPLE.read_text(encoding="utf-8"))
    assert set(KEYS) <= {key for t in (document["defaults"], *document["target"]) for key in t}
    assert [key for key in KEYS if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-32"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace('"line"', '"Line"').replace('"avx512"', '"AVX-512"').encode(),
        lambda text: text.replace('"ct/sign.c"', r"'ct\sign.c'").encode(),
        lambda text: text.replace('["baseline", "adx"]', '"baseline, adx"').encode(),
    ],
)
def test_other_ways_to_save_it_mean_the_same(read, save):
    assert read(save(SAMPLE.read_text(encoding="utf-8"))) == read_project(SAMPLE).requests


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TARGET + "incldue = []", ["number 1", "'incldue'", "did you mean 'include'?"]),
        (TARGET + 'name = "x"\nlibraries = "-lm"', ["[[target]] 'x'", "did you mean 'libs'?"]),
        (TARGET + 'expected = "leak"', ["did you mean 'expect'?"]),
        (RETURN, ["declassify: entry 1", "`reason`"]),
        (RETURN + 'reason = " "', ["`reason`"]),
        (RETURN + 'libs = "-lm"', ["'libs'", "own keys go above its entries"]),
        (RETURN + 'why = "r"', ["did you mean 'reason'?"]),
        (RETURN + 'reason = "r"\noffset = 0', ["`offset` is only for a buffer"]),
        (RETURN.replace("[[target.declassify]]", "[target.declassify]"), ["[[target.declassify]]"]),
        (RETURN.replace("return", "argument 0"), ["value", "from 1 to 6"]),
        (RETURN.replace("return", "argument 7"), ["value", "from 1 to 6"]),
        (RETURN.replace('function = "f"', ""), ["needs `function`"]),
        (BUFFER + "size = 32", ["`when`"]),
        (BUFFER + 'when = "exit"', ["`size`"]),
        (BUFFER + 'when = "after"', ["when", "entry, exit"]),
        (BUFFER + "size = 0", ["size", "from 1 to"]),
        (BUFFER + 'size = "32"', ["size", "without quotes"]),
        (BUFFER + 'size = "argument 1"\nwhen = "exit"', ["both the buffer and its size"]),
        (TARGET + "zzz = 1", ["choose from name, file"]),
        (TARGET + 'observer = "lnie"', ["observer", "'lnie'", "did you mean 'line'?"]),
        (TARGET + 'expect = "inconclusive"', ["expect", "clean, leak"]),
        (TARGET + 'strict = "false"', ["strict", "true or false"]),
        (TARGET + "seed = true", ["seed", "whole number"]),
        (TARGET + "timeout = nan", ["timeout", "seconds"]),
        (TARGET + "secret = 1234", ["secret", "text in quotes"]),
        (TARGET + "checks = []", ["checks", "empty"]),
        (TARGET + "defines = { A = false }", ["defines: A", "text in quotes"]),
        (TARGET + 'defines = ["-DA"]', ["'-DA'", "macro"]),
        (TARGET + 'environment = ["A"]', ["NAME=VALUE"]),
        (TARGET + 'cflags = ["-DA=1 -DB=2"]', ["one word"]),
        (TARGET + 'cflags = "-D\'A"', ["closing quotation"]),
        (TARGET + 'cflags = "\u2013O2"', ["typographic dash"]),
        (TARGET + r"cflags = '-Isrc\inc'", ["backslash"]),
        (TARGET + r'include = "src\tools"', ["control character", "with /"]),
        (TARGET + r'include = "src\lib"', ["line 4", "write paths with /"]),
        (TARGET + r"include = 'C:\src'", ["Windows path"]),
        (TARGET + 'sources = "src/*.c"', ["no file matches src/*.c"]),
        (TARGET + "cc = \u201cgcc\u201d", ["line 4", "typographic quotes"]),
        (TARGET + 'cc\u00a0= "gcc"', ["no-break space"]),
        (TARGET + "cc = gcc", ["needs quotes"]),
        (TARGET + "strict = True", ["lower case"]),
        (TARGET.encode() + b"# caf\xe9", ["isotrace.toml:4", "UTF-8"]),
        (TARGET + 'kernel = "mask"', ["exactly one of"]),
        (TARGET + 'name = "b.c"', ["taken for a file"]),
        (TARGET + '[[target]]\nfile = "b/a.c"', ["two targets are called 'a'"]),
        (TARGET + '[[target]]\nkernel = "maks"', ["number 2", "'mask'"]),
        (TARGET + '[[target]]\nprogram = "t"\ncflags = "-O3"', ["already built", "cflags"]),
        (TARGET + '[matrix]\ncc = ["gcc"]', ["[matrix]", "did you mean 'compilers'?"]),
        (TARGET + "[matrix]\nflags = []", ["flags", "empty"]),
        (TARGET + "[default]", ["did you mean 'defaults'?"]),
        ('cc = "gcc"\n' + TARGET, ["belongs under [defaults]"]),
        (TARGET.replace("[[target]]", "[target]"), ["double brackets"]),
        (TARGET.replace("format = 1", "format = 2\nnew = 1"), ["format 2", "reads format 1"]),
        (TARGET.replace("format = 1", ""), ["format = 1"]),
        ("format = 1", ["no [[target]]"]),
    ],
)
def test_a_mistake_is_named(read, content, words):
    with pytest.raises(UsageError) as caught:
        read(content)
    assert [word for word in ["isotrace.toml", *words] if word not in str(caught.value)] == []


def test_wildcards_find_sources_and_the_target_is_built_once(read, write):
    for name in ("a.c", "lib/deep/c.c", "lib/b.c", "[odd].c"):
        write(name)
    (request,) = read(TARGET + 'sources = ["[odd].c", "**/*.c"]')
    names = [str(source) for source in request.target().options.sources]
    assert names == ["[odd].c", "lib/b.c", "lib/deep/c.c"]


@shares_its_folder
@given(key=st.sampled_from(sorted(KEYS)), data=st.data())
def test_a_key_with_a_doubled_letter_is_suggested(read, key, data):
    at = data.draw(st.integers(0, len(key) - 1))
    with pytest.raises(UsageError, match=f"did you mean '{key}'"):
        read(f"{TARGET}{key[: at + 1]}{key[at:]} = 1")


@shares_its_folder
@given(at=st.integers(0, 1100), length=st.integers(0, 8), noise=st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(read, at, length, noise):
    content = SAMPLE.read_bytes()
    with suppress(UsageError):
        assert read(content[:at] + noise + content[at + length :])


SCALARS = st.booleans() | st.integers() | st.floats() | st.text(max_size=6) | st.dates()
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(max_size=2), SCALARS)


@given(value=VALUES)
@settings(max_examples=60)
def test_any_value_is_usable_or_refused_by_its_key(value):
    for key in KEYS:
        try:
            found = checked({key: value})
        except UsageError as error:
            assert str(error).startswith(f"{key}: ")
        else:
            assert hash((build_options_of(found), check_options_of(found))) is not None


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=4))
def test_words_survive_quoting(words):
    assert values.words(shlex.join(words)) == values.words(words) == tuple(words)


@shares_its_folder
@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"])))
def test_a_variable_keeps_its_text(read, text):
    (request,) = read(f"{TARGET}environment.A = {json.dumps(text, ensure_ascii=False)}")
    assert request.options.environment == (("A", text),)


@shares_its_folder
@given(
    names=st.tuples(*[st.from_regex(r"\w([^\x00-\x1f\x7f]*\w)?", fullmatch=True)] * 3),
    size=st.integers(1, 2**31 - 1) | st.just("argument 6"),
    offset=st.integers(0, 2**31 - 1),
    when=st.sampled_from(["entry", "exit"]),
)
def test_a_printed_entry_is_read_back(read, names, size, offset, when):
    function, reason, file = names
    entry = Declassification(function, "*argument 2", reason, size, when, offset, file)
    (request,) = read(TARGET + "\n".join(entry.as_toml()))
    assert request.options.declassify == (entry,)
