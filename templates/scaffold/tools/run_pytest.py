# ruff: noqa: PGH004
# flake8: noqa
# fmt: off
# isort: skip_file
# mypy: ignore-errors
# pylint: skip-file
"""Runs pytest for qabot, with a JUnit report and, for a workflow, coverage.

With --only it runs the test that QA_SUITE and QA_TEST name, spelt as the report
does (tests.test_a.TestB, test_c[1]) or as pytest does (tests/test_a.py, TestB::test_c).
The tests in the file QA_BEFORE, if there is one, run first. Other arguments go to pytest.
"""
import os
import sys
import tempfile
from importlib.util import find_spec


class Only:
    """A pytest plugin that keeps one test. -k cannot: it matches parts of names."""

    def __init__(self, suite, test, before):
        self.suite = suite
        self.wanted = spelt("::".join(part for part in (dotted(suite), test) if part))
        self.places = {spelt(dotted(suite) + "::" + test): place for place, (suite, test) in enumerate(before)}

    def selects(self, nodeid):
        name = spelt(dotted(nodeid))
        if not self.suite:
            return name.endswith("." + self.wanted) or "." + self.wanted + "[" in name
        return name == self.wanted or name.startswith((self.wanted + "[", self.wanted + "."))

    def pytest_collection_modifyitems(self, items):
        first = sorted((self.places.get(spelt(dotted(item.nodeid)), -1), n) for n, item in enumerate(items))
        items[:] = [items[n] for place, n in first if place >= 0] + [item for item in items if self.selects(item.nodeid)]


def dotted(address):
    path, separator, rest = address.partition("::")
    if path.endswith(".py"):
        path = os.path.normpath(path[:-3])
    return path.replace("/", ".").replace(os.sep, ".") + separator + rest


def spelt(address):
    names, bracket, parameters = address.partition("[")
    return names.replace("::", ".") + bracket + parameters


def files_of(suite):
    """Collecting the suite's file alone is quick, and safe from errors in others."""
    parts = dotted(suite).split("::")[0].split(".")
    paths = ("/".join(parts[:n]) + ".py" for n in range(len(parts), 0, -1))
    return [path for path in paths if os.path.isfile(path)][:1]


def tests_before():
    if not os.environ.get("QA_BEFORE"):
        return []
    with open(os.environ["QA_BEFORE"], encoding="utf-8") as file:
        return [line.rstrip("\n").partition("\t")[::2] for line in file]


def main(scratch):
    try:
        import pytest
    except ImportError:
        print("pytest is not installed for " + sys.executable, file=sys.stderr)
        return 127
    out = os.environ.get("QA_OUT") or scratch
    os.environ["COVERAGE_FILE"] = os.path.join(scratch, "coverage")
    args = ["--junitxml=" + os.path.join(out, "junit.xml"), "--maxfail=0", "-o", "cache_dir=" + scratch]
    args += ["--ignore=" + os.path.dirname(os.path.abspath(__file__))] + [arg for arg in sys.argv[1:] if arg != "--only"]
    plugins = []
    if "--only" in sys.argv:
        suite, before = os.environ.get("QA_SUITE", ""), tests_before()
        plugins.append(Only(suite, os.environ.get("QA_TEST", ""), before))
        args += sorted({path for name in {suite, *dict(before)} for path in files_of(name)})
        if before:
            args += ["-p", "no:randomly", "-p", "no:random_order"]
        if find_spec("xdist"):
            args.append("-n0")  # its workers would not have the plugin
        if find_spec("pytest_cov"):
            args.append("--no-cov")
    elif os.environ.get("QA_COVERAGE") and find_spec("pytest_cov"):  # tracing is slow, and some tests notice it
        args += ["--cov=.", "--cov-branch", "--cov-fail-under=0", "--cov-report=xml:" + os.path.join(out, "coverage.xml")]
    return pytest.main(args, plugins)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import python_env

    python_env.enter()
    with tempfile.TemporaryDirectory() as folder:
        code = main(folder)
    sys.exit(code)
