# ruff: noqa: PGH004
# flake8: noqa
# fmt: off
# isort: skip_file
# mypy: ignore-errors
# pylint: skip-file
"""Runs unittest for qabot, with a JUnit report and, for a workflow, coverage.

Arguments go to unittest. With none it runs test*.py and *_test.py in every folder, package or not.
With --only it keeps the test that QA_SUITE (tests.test_a.TestB) and QA_TEST (test_c) name.
"""
import fnmatch
import os
import re
import sys
import unittest
from importlib.util import find_spec
from xml.etree import ElementTree

NOT_TESTS = re.compile(r"\.|(node_modules|venv|build|dist|vendor|third_party|testdata|fixtures|examples?|docs?|TEST_CASE)$")
PATTERNS = ("test*.py", "*_test.py")


def named(test):
    """A test's suite and name. A subtest counts for its test, and a broken hook or import for its suite."""
    address = getattr(test, "test_case", test).id()
    hook = re.match(r"(?:setUp|tearDown)\w+ \((.*)\)$|unittest\.loader\._FailedTest\.(.*)", address)
    return (hook.group(1) or hook.group(2), "") if hook else address.rpartition(".")[::2]


class Result(unittest.TextTestResult):
    def startTestRun(self):
        self.started = []

    def startTest(self, test):
        super().startTest(test)
        self.started.append(named(test))

    def stopTestRun(self):
        root, cases = ElementTree.Element("testsuite"), {}

        def case(name):
            if name not in cases:
                cases[name] = ElementTree.SubElement(root, "testcase", classname=name[0], name=name[1])
            return cases[name]

        for name in self.started:
            case(name)
        for test, reason in self.skipped + [(test, "expected to fail") for test, _ in self.expectedFailures]:
            if not hasattr(test, "test_case"):
                ElementTree.SubElement(case(named(test)), "skipped", message=reason)
        for test, text in self.failures + self.errors + [(test, "unexpected success") for test in self.unexpectedSuccesses]:
            ElementTree.SubElement(case(named(test)), "failure").text = text
        if os.environ.get("QA_OUT"):
            with open(os.path.join(os.environ["QA_OUT"], "junit.xml"), "wb") as report:
                ElementTree.ElementTree(root).write(report, encoding="utf-8")


class Runner(unittest.TextTestRunner):
    resultclass = Result

    def run(self, test):
        if "--only" in sys.argv:
            suite, name = os.environ.get("QA_SUITE", ""), os.environ.get("QA_TEST", "")
            test = unittest.TestSuite(one for one in each(test) if suite in ("", named(one)[0]) and name in ("", named(one)[1]))
        return super().run(test)


def each(suite):
    for test in suite:
        yield from each(test) if isinstance(test, unittest.TestSuite) else [test]


class Loader(unittest.TestLoader):
    def _match_path(self, path, full_path, pattern):
        return is_test(path)


def is_test(name):
    return any(fnmatch.fnmatch(name, pattern) for pattern in PATTERNS)


def discover():
    """unittest looks only inside packages, so it is started anew in each other folder that has tests."""
    starts = set()
    for folder, folders, names in os.walk("."):
        folders[:] = [name for name in folders if not NOT_TESTS.match(name) and not is_project(os.path.join(folder, name))]
        if any(map(is_test, names)):
            while folder != "." and os.path.exists(os.path.join(folder, "__init__.py")):
                folder = os.path.dirname(folder)
            starts.add(folder)
    suite = unittest.TestSuite()
    for start in sorted(starts):
        suite.addTest(Loader().discover(start))
        for name in filter(is_test, os.listdir(start) if len(starts) > 1 else []):
            sys.modules.pop(name[:-3], None)  # another folder may have a file of this name
    return suite


def is_project(folder):
    return any(os.path.exists(os.path.join(folder, name)) for name in ("pyproject.toml", "setup.py", "pyvenv.cfg", ".git"))


def main():
    args = [arg for arg in sys.argv[1:] if arg != "--only"]
    if args:
        return unittest.main(None, argv=["unittest"] + args, testRunner=Runner, exit=False).result
    return Runner(warnings="default").run(discover())


def main_with_coverage():
    import coverage

    measure = coverage.Coverage(data_file=None, branch=True, source=["."], omit=[os.path.join(os.path.dirname(os.path.abspath(__file__)), "*")])
    measure.start()
    result = main()
    measure.stop()
    try:
        measure.xml_report(outfile=os.path.join(os.environ["QA_OUT"], "coverage.xml"), ignore_errors=True)
    except coverage.CoverageException as error:
        print("no coverage: %s" % error)
    return result


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import python_env

    python_env.enter()
    measured = os.environ.get("QA_COVERAGE") and find_spec("coverage")
    sys.exit(not (main_with_coverage() if measured else main()).wasSuccessful())
