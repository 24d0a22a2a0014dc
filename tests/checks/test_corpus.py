import csv
import shlex
import shutil
import subprocess
from functools import cache

import pytest

from support import ROOT, check, isotrace, says

CORPUS = ROOT / "tests" / "corpus"
ROWS = [
    {"options": "-", "visible_to": "-", "table": name} | row
    for name in ("truth", "soundness", "solver", "threads")
    for row in csv.DictReader((CORPUS / f"{name}.tsv").read_text().splitlines(), delimiter="\t")
]
VERDICTS = {"not-clean": "leak", "confirmed": "leak"}


def listed(cell):
    return set(cell.split(",")) - {"-"}


@cache
def links(libs):
    command = ["gcc", "-x", "c", "-", "-x", "none", *shlex.split(libs), "-o", "/dev/null"]
    return subprocess.run(command, input=b"int main(){}", capture_output=True).returncode == 0


def row_name(row):
    return " ".join([row["file"], row["cc"], row["cflags"], row["observer"], row["libs"]])


@pytest.mark.parametrize("row", ROWS, ids=row_name)
def test_row(row, tmp_path):
    libs = "" if row["libs"] == "-" else row["libs"]
    if not shutil.which(row["cc"]):
        pytest.skip(f"{row['cc']} is not installed")
    if libs and not links(libs):
        pytest.skip(f"{libs} is not installed")
    source = CORPUS / row["file"]
    options = [f"--cc={row['cc']}", f"--cflags={row['cflags']}", f"--libs={libs}"]
    options += [] if row["options"] == "-" else row["options"].split()
    if row["verdict"] == "refused":
        done = isotrace("check", source, *options, cwd=tmp_path)
        assert (done.returncode, "isotrace_" in done.stderr) == (2, True)
        return
    result = check(tmp_path, source, *options, "--observer", row["observer"])
    findings = result["findings"]

    for finding in findings:
        assert (finding["status"] == "confirmed") == (len(set(finding["witness"] or ())) == 2)
    if (row["verdict"], result["verdict"]) == ("not-clean", "inconclusive"):
        assert says(result["problems"], "not followed") or says(result["problems"], "prepare")
        return
    assert result["verdict"] == VERDICTS.get(row["verdict"], row["verdict"]), result["problems"]
    if row["verdict"] == "clean":
        assert not findings
        return

    def lines_of(finding):
        return {f["line"] for f in finding["stack"] if (f["file"] or "").endswith(source.name)}

    numbered = enumerate(source.read_text().splitlines(), 1)
    marks = {number for number, text in numbered if "/* LEAK:" in text}
    on_marks = [finding for finding in findings if lines_of(finding) & marks]
    assert marks <= set().union(*map(lines_of, on_marks))
    assert listed(row["kinds"]) <= {finding["kind"] for finding in on_marks}
    if row["file"].startswith("cases/"):  # a library may also show the import of the secret
        assert on_marks == findings
    # The search finds the rare ones too, except where it would have to invert an exponentiation.
    is_within_reach = row["table"] != "soundness" and row["file"].startswith("cases/")
    if row["random_pair_differs"] == "yes" or is_within_reach:
        assert any(finding["status"] == "confirmed" for finding in on_marks)
    if row["visible_to"] != "-":
        seen = {o for f in on_marks if f["kind"] == "address" for o in f["visible_to"]}
        assert seen == listed(row["visible_to"])
