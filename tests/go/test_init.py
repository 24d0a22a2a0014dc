"""`isotrace init` in a Go module. slow_builds.py runs what it writes."""

from support import ROOT, isotrace


def test_it_writes_the_package_a_test_and_a_workflow(tmp_path):
    (tmp_path / "go.mod").write_text('// module wrong\nmodule "example.com/mine" // ours\n')
    (tmp_path / "ct").mkdir()  # a package of the user's
    done = isotrace("init", cwd=tmp_path)
    command = 'go test -count=1 -v -exec "isotrace test" ./ct2'
    assert (done.returncode, f"Next: {command}" in done.stdout) == (0, True)
    test = (tmp_path / "ct2/constant_time_test.go").read_text()
    assert '"example.com/mine/internal/isotrace"' in test
    assert command in (tmp_path / ".github/workflows/isotrace.yml").read_text()
    ours = {file.name for file in (ROOT / "harness/go").iterdir()} - {"go.mod", "isotrace_test.go"}
    assert {file.name for file in (tmp_path / "internal/isotrace").iterdir()} == ours
    assert "wrote" not in isotrace("init", cwd=tmp_path).stdout


def test_a_module_needs_a_name(tmp_path):
    (tmp_path / "go.mod").write_text("go 1.21\n")
    done = isotrace("init", cwd=tmp_path)
    assert (done.returncode, "names no module" in done.stderr) == (2, True)
