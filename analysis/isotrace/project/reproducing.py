"""Making a result's `reproduce` commands short, and right for the folder that the user is in."""

from collections.abc import Callable
from dataclasses import replace
from shlex import join, quote

from isotrace.host.shell import quoted_words
from isotrace.model.observers import OBSERVERS
from isotrace.model.result import Finding, Result
from isotrace.project.config.declared import BUILD_KEYS, CARGO_KEYS, RUN_KEYS
from isotrace.project.config.request import Request
from isotrace.project.config.selection import Selection
from isotrace.project.witness_files import WitnessFiles

_SHORT_COMMAND = 170  # fits on a line behind its label
_SHORT_VALUE = 32  # hex digits; a file's name would be no shorter
_LONGEST_WORD = 131_000  # Linux passes no argument over 128 KiB
_INPUT_KEYS = ("secret", "public")  # on the command line they replace the listed ones
_JOB_KEYS = ("cc", "cflags", "cpu")  # what a matrix changes
_TARGET_AT, _OPTIONS_AT = 3, 8  # in `isotrace trace diff TARGET --secret A --secret B ...`
_PROGRAM_OPTIONS_AT = 6  # in `isotrace trace diff --program --change C ... -- PROGRAM`


def for_the_user(result: Result, request: Request, selection: Selection) -> Result:
    """From the commands that the check made, which hold in the project's folder."""

    def command(finding: Finding, words: list[str]) -> list[str]:
        if listed := _listed_alike(request, selection):
            return _by_name(finding, words, request, listed, selection)
        return ["env", "-C", quote(selection.elsewhere), *words] if selection.elsewhere else words

    return with_witness_files(_with_commands(result, command))


def with_witness_files(result: Result) -> Result:
    """Long inputs go into files on this machine, wherever the result was made. If they cannot be
    written, the command stays as it is."""
    files = WitnessFiles()

    def command(finding: Finding, words: list[str]) -> list[str]:
        is_long = len(finding.replay or "") > _SHORT_COMMAND

        def file_for(values: list[str], given: str) -> str | None:
            is_wanted = given != values[0] or (is_long and len(given) > _SHORT_VALUE)
            file = files.holding(values) if is_wanted else None
            return quote(str(file)) if file else None

        inputs = {
            "--secret": [finding.secret] if finding.secret else finding.secret_witness,
            "--change": [finding.change] if finding.change else None,
        }
        for flag, values in inputs.items():
            places = [at for at, word in enumerate(_own(words)[:-1]) if word == flag]
            if values and places and (file := file_for(values, words[places[0] + 1])):
                words[places[0] + 1 : places[-1] + 2] = [file]
        for at, word in enumerate(_own(words)):
            option, _, given = word.partition("=")
            if option == "--public" and finding.public:
                words[at] = f"--public={file_for([finding.public], given) or given}"
        return words if all(len(word) <= _LONGEST_WORD for word in words) else []

    return _with_commands(result, command)


def _own(words: list[str]) -> list[str]:
    """Without a built program's command line."""
    return words[: words.index("--")] if "--" in words else words


def _with_commands(result: Result, command: Callable[[Finding, list[str]], list[str]]) -> Result:
    """`command` takes and gives quoted words."""

    def changed(finding: Finding) -> Finding:
        words = finding.replay and command(finding, quoted_words(finding.replay))
        return replace(finding, replay=" ".join(words) if words else None)

    return result.with_each_finding(changed)


def _listed_alike(request: Request, selection: Selection) -> Request | None:
    """The listed target, unless the command line changes more of it than a matrix could."""
    keys = [
        key for key in (*BUILD_KEYS, *CARGO_KEYS, *RUN_KEYS) if key not in _INPUT_KEYS + _JOB_KEYS
    ]
    for listed in selection.project.requests if selection.project else ():
        is_alike = all(listed.settings.get(key) == request.settings.get(key) for key in keys)
        if listed.name == request.name and is_alike and not listed.name.startswith("-"):
            return listed
    return None


def _by_name(
    finding: Finding, words: list[str], request: Request, listed: Request, selection: Selection
) -> list[str]:
    """Only the options that were chosen for this witness or job stay. The name also brings the
    [[target.declassify]] entries, which no option can spell out."""
    variables = {quote(f"--env={name}={value}") for name, value in listed.options.environment}
    own = ("--public=", "--cpu=", "--env=")
    options_at = _PROGRAM_OPTIONS_AT if request.is_program else _OPTIONS_AT
    options = [w for w in _own(words)[options_at:] if w.startswith(own) and w not in variables]
    given = {word.partition("=")[0] for word in options}
    changes = _job_options(request, listed).items()
    options += (f"{flag}={quote(value)}" for flag, value in changes if value and flag not in given)
    if listed.options.observer not in finding.visible_to:
        options.append(f"--observer={OBSERVERS[0]}")
    if selection.config:
        options.append(quote(f"--config={selection.config}"))
    return [*words[:_TARGET_AT], quote(listed.name), *words[_TARGET_AT + 1 : options_at], *options]


def _job_options(request: Request, listed: Request) -> dict[str, str]:
    """Further flags follow the listed ones."""
    own, usual = request.settings, listed.settings
    changed = {key: own[key] for key in _JOB_KEYS if own.get(key) != usual.get(key)}
    return {
        "--cc": changed.get("cc", ""),
        "--cflags": join(changed.get("cflags", ())[len(usual.get("cflags", ())) :]),
        "--cpu": ",".join(changed.get("cpu", ())),
    }
