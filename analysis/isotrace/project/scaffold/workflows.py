"""Filling the templates beside this file, so that the user's text stays text."""

import re
from pathlib import Path, PurePath

from isotrace.host.errors import UsageError

VARIABLE = "ISOTRACE_SOURCE"


def filled(template: str, **texts: str) -> str:
    """Each << name >> is replaced in one pass, so a text that looks like one stays as it is."""
    content = (Path(__file__).parent / "templates" / template).read_text(encoding="utf-8")
    return re.sub(r"<< (\w+) >>", lambda blank: texts[blank[1]], content)


def workflow(
    ci: str,
    source: str | None,
    config: PurePath,
    go_command: str = "",
    cargo_tests: PurePath | None = None,
) -> str:
    """`ci` is github or gitlab, which each expand a syntax of their own. With a `go_command`,
    `config` is the go.mod beside which to run it. `cargo_tests` is the folder, from that of
    `config`, of a package that has isotrace as its runner."""
    syntax, escaped = ("${{", "${{ '${{' }}") if ci == "github" else ("$", "$$")
    chosen, path = (_quoted(text.replace(syntax, escaped)) for text in (source or "", str(config)))
    if ci == "github" and not source:
        chosen = f"${{{{ vars.{VARIABLE} }}}}"
    folder, variable = ("go/", "MODULE_FILE") if go_command else ("", "TARGET_LIST")
    check = filled(f"{folder}{ci}-check.yml", config=path, command=go_command).removesuffix("\n")
    if cargo_tests:
        tests = filled(f"rust/{ci}-tests.yml", config=path, folder=str(cargo_tests))
        check = _with_step(check, tests)
    return filled(f"{ci}.yml", source=chosen, config=path, variable=variable, check=check)


def _with_step(check: str, step: str) -> str:
    """Directly after the check, and so before its results are stored."""
    storing = re.search(r"(?m)^ *(- uses: actions/upload-artifact|artifacts:)", check)
    assert storing
    return check[: storing.start()] + step + check[storing.start() :]


def _quoted(text: str) -> str:
    """A YAML scalar in single quotes, which have no escapes but ''."""
    if not text.isprintable():
        raise UsageError(f"{text!r} cannot be written into a workflow: it is not printable text")
    return "'" + text.replace("'", "''") + "'"
