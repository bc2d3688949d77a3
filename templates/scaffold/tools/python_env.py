# ruff: noqa: PGH004
# flake8: noqa
# fmt: off
# isort: skip_file
# mypy: ignore-errors
# pylint: skip-file
"""Keeps the Python environment in which qabot tests the project in the current folder.

    python_env.py install [PACKAGE...]   installs the project, what it declares for its tests, and the packages
                                         and extras named: requests, --extra=cli, --all-extras
    python_env.py run COMMAND...         runs a command there

The environment is .qa/venv. Your own .venv is never changed: what it holds is used where it fits.
"""
import glob
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys

ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
FOLDER = os.path.relpath(os.getcwd(), ROOT)
VENV = os.path.join(ROOT, ".qa", "venv" if FOLDER == "." else "venv-" + FOLDER.replace(os.sep, "-"))
PYTHON = os.path.join(VENV, "bin", "python")
STAMP = os.path.join(VENV, "qabot-installed.json")

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "uv.lock", "poetry.lock", ".python-version")
NATIVE = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs")
SITE = "import site; print('\\n'.join(site.getsitepackages() + [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE)))"


def own_python():
    """The Python of the user's virtual environment, if there is one."""
    for folder in (".venv", "venv", os.path.join(ROOT, ".venv")):
        python = os.path.abspath(os.path.join(folder, "bin", "python"))
        if os.path.isfile(os.path.join(folder, "pyvenv.cfg")) and os.path.exists(python):
            return python
    return None


def activate():
    """Puts the environment on PATH, and returns its Python."""
    pythons = [python for python in (os.path.exists(STAMP) and PYTHON, own_python()) if python]
    if not pythons:
        return sys.executable
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(python) for python in pythons] + [os.environ["PATH"]])
    os.environ["VIRTUAL_ENV"] = os.path.dirname(os.path.dirname(pythons[0]))
    return pythons[0]


def enter():
    """Starts the calling script again in the environment, with this checkout's code first on its path."""
    if not os.environ.pop("QA_PYTHON_ENTERED", ""):
        python = activate()
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
        if python != sys.executable:
            os.execve(python, [python] + sys.argv, dict(os.environ, QA_PYTHON_ENTERED="1"))
    sys.path[0] = os.getcwd()  # as with "python -m"
    # An installed copy may be another commit's. Native code, though, must be installed.
    kinds = {os.path.splitext(name)[1] for name in files_below("src")}
    if ".py" in kinds and not kinds.intersection(NATIVE) and not os.path.exists("src/__init__.py"):
        sys.path.insert(1, os.path.abspath("src"))
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[1], os.environ.get("PYTHONPATH")]))


def files_below(top):
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in sorted(folders) if not re.match(r"\.|(node_modules|venv|build|target|__pycache__|.*\.egg-info)$", name)]
        for name in sorted(names):
            yield os.path.normpath(os.path.join(folder, name))


def read(path):
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def write(path, text):
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, universal_newlines=True).stdout


def requirement_files():
    patterns = ("*requirements*.txt", "requirements/*.txt", "test*/*requirements*.txt")
    return sorted({path for pattern in patterns for path in glob.glob(pattern)})


def read_pyproject():
    try:
        import tomllib
    except ImportError:  # before Python 3.11
        from pip._vendor import tomli as tomllib
    return tomllib.loads(read("pyproject.toml"))


def table(tree, path):
    for key in path.split("."):
        tree = tree.get(key, {})
    return tree


class Group:
    """Requirements that a project declares under one name."""

    def __init__(self, kind, name, requirements, label=None):
        self.kind, self.name, self.requirements, self.label = kind, name, list(requirements), label or name

    def names(self, package):
        return any(re.match(re.escape(package) + r"(?![\w.-])", line.strip(), re.I) for line in self.requirements)


def choose(groups, packages):
    """Picks the groups that are for tests, and one for each package that those lack. All at once may conflict."""
    chosen = [group for group in groups if group.label in ("test", "tests", "testing")]
    chosen = chosen or [group for group in groups if group.label in ("dev", "develop", "development")]
    chosen += [group for group in groups if group.label in ("base", "common", "main")]
    extras = [group for group in groups if group.kind == "extra" and group not in chosen]
    chosen += [group for group in extras if "--all-extras" in packages or "--extra=" + group.name in packages]
    for package in packages:
        if not any(group.names(package) for group in chosen):
            chosen += [group for group in groups if group.names(package)][:1]
    return chosen


def pyproject_groups(pyproject):
    declared = table(pyproject, "dependency-groups")

    def members(name):
        for item in declared[name]:
            yield from [item] if isinstance(item, str) else members(item["include-group"])

    groups = [Group("group", name, members(name)) for name in declared]
    return groups + [Group("extra", *extra) for extra in table(pyproject, "project.optional-dependencies").items()]


def other_groups(pyproject):
    """The groups in requirements files, setup.py, tox.ini, and Hatch's and PDM's settings."""
    for path in requirement_files():
        label = re.sub(r"requirements|\.txt$|[-_./]", "", path) or "base"
        yield Group("file", path, read(path).splitlines(), label)
    extras_require = read("setup.py") + read("setup.cfg").partition("[options.extras_require]")[2].split("\n[")[0]
    for name in re.findall(r"""(?m)(?:["']|^)([\w-]+)(?:["']\s*:| *=)""", extras_require):
        yield Group("extra", name, [])
    for name, requirements in table(pyproject, "tool.pdm.dev-dependencies").items():
        yield Group("group", name, requirements)
    for name, env in table(pyproject, "tool.hatch.envs").items():
        label = {"default": "dev", "hatch-test": "test"}.get(name, name)
        yield Group("group", name, env.get("dependencies", []) + env.get("extra-dependencies", []), label)
        yield from (Group("extra", extra, [], label) for extra in env.get("features", []))
    yield from (Group("extra", extra, [], "base") for extra in re.findall(r"[\w.-]+", " ".join(tox_setting("extras"))))
    for line in tox_setting("deps"):
        if line.startswith("-r"):
            yield Group("file", line[2:].strip(), read(line[2:].strip()).splitlines(), "test")
        elif not line.startswith("-"):
            yield Group("group", "tox", [line], "test")


def tox_setting(key):
    """The lines of a setting that hold for every tox environment."""
    import configparser

    tox = configparser.RawConfigParser(strict=False, inline_comment_prefixes="#")
    tox.read_string(read("tox.ini"))
    lines = tox.get("testenv", key, fallback="").replace("{toxinidir}", ".").splitlines()
    return [line for line in lines if line and not re.search(r"[{}]|:\s", line)]


def call(*command):
    """Runs an installer, and ends this program if it fails."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, universal_newlines=True, errors="replace")
    if done.returncode and "Multiple top-level packages" in done.stdout and "DIST_EXTRA_CONFIG" not in os.environ:
        # Left to guess, setuptools takes TEST_CASE and ISSUE_DOCS for packages.
        os.environ["DIST_EXTRA_CONFIG"] = os.path.join(VENV, "setuptools.cfg")
        write(os.environ["DIST_EXTRA_CONFIG"], "[options]\npackages = find:\n")
        return call(*command)
    print(done.stdout, end="", flush=True)
    if done.returncode:
        sys.exit(done.returncode)


def lacking(python, packages):
    script = "import sys, importlib.metadata as m; print(*(name for name in sys.argv[1:] if not list(m.distributions(name=name))))"
    packages = [name for name in packages if not name.startswith("-")]
    return output(python, "-c", script, *packages).split() if packages else []


def pip():
    if os.path.exists("uv.lock"):
        return ["uv", "pip", "install", "--quiet", "--python", PYTHON]
    if lacking(PYTHON, ["pip"]):
        call(PYTHON, "-m", "ensurepip", "--default-pip")
    return [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]


def create(python, borrow):
    call(python, "-m", "venv", "--without-pip", VENV)
    if borrow:  # by path alone, which leaves out its editable installs
        write(os.path.join(output(PYTHON, "-c", SITE).splitlines()[0], "zz-borrowed.pth"), output(python, "-c", SITE))


def install_with_uv(pyproject, packages):
    os.environ["UV_PROJECT_ENVIRONMENT"] = VENV
    os.environ.pop("VIRTUAL_ENV", None)
    call("uv", "sync", "--frozen", *("--%s=%s" % (group.kind, group.name) for group in choose(pyproject_groups(pyproject), packages)))


def install_with_poetry(pyproject, packages):
    groups = pyproject_groups(pyproject) + [Group("extra", *extra) for extra in table(pyproject, "tool.poetry.extras").items()]
    groups += [Group("group", name, group.get("dependencies", [])) for name, group in table(pyproject, "tool.poetry.group").items()]
    create(own_python() or sys.executable, borrow=False)
    os.environ["VIRTUAL_ENV"] = VENV
    flags = {"group": "--with=", "extra": "--extras="}
    call("poetry", "install", "--no-interaction", *(flags[group.kind] + group.name for group in choose(groups, packages)))


def install_with_pip(pyproject, packages):
    """Returns False if the Python at hand will do as it is."""
    chosen = choose(pyproject_groups(pyproject) + list(other_groups(pyproject)), packages)
    files = ["--requirement=" + group.name for group in chosen if group.kind == "file"]
    wanted = [line for group in chosen if group.kind == "group" for line in group.requirements]
    if "setup(" in read("setup.py") or "build-system" in pyproject or "dynamic" in table(pyproject, "project"):
        extras = ",".join(sorted({group.name for group in chosen if group.kind == "extra"}))
        wanted += ["--editable", ".[%s]" % extras if extras else "."]
    else:  # an application, which is not built
        wanted += table(pyproject, "project").get("dependencies", [])
        wanted += [line for group in chosen if group.kind == "extra" for line in group.requirements]
    python = own_python() or sys.executable
    if not files and not wanted and not lacking(python, packages):
        return False
    create(python, borrow=own_python() or sys.prefix != sys.base_prefix or not (files or wanted))
    # Once one requirement has a hash, pip wants one for all that it is given.
    hashed = any("--hash" in line for group in chosen for line in group.requirements)
    for arguments in filter(None, [files, wanted] if hashed else [files + wanted]):
        call(*pip(), *arguments)
    return True


def add_tools(packages):
    missing = lacking(PYTHON, packages + ["pytest-cov" if "pytest" in packages else "coverage"])
    required = [name for name in missing if name in packages]
    if required:
        call(*pip(), *required)
    if missing != required:  # coverage is worth neither a failure nor another version of pytest
        pin = output(PYTHON, "-c", "import pytest; print('pytest==' + pytest.__version__)").split()
        subprocess.run(pip() + missing[-1:] + pin)


def fingerprint(packages):
    """Covers all that an installation depends on."""
    paths = [__file__, *MANIFESTS, *requirement_files()]
    manifests = read("pyproject.toml") + read("setup.py") + read("setup.cfg")
    facts = [os.getcwd(), sys.version, sys.prefix, packages]
    if manifests:
        paths += [path for path in files_below(".") if path.endswith(NATIVE)]
    if re.search(r"scm|vcs|versioneer|versioningit|dynamic.versioning", manifests):
        facts.append(output("git", "describe", "--tags", "--abbrev=0"))
    if own_python():
        facts.append(sorted(glob.glob(os.path.join(glob.escape(os.path.dirname(own_python())), "../lib/*/site-packages/*-info"))))
    return hashlib.sha256(json.dumps(facts + [read(path) for path in paths]).encode()).hexdigest()


def is_current(packages):
    """A fresh checkout lacks the files that the build made. Those that only hold the version are put back."""
    stamp = json.loads(read(STAMP) or "{}")
    if stamp.get("fingerprint") != fingerprint(packages) or not os.path.exists(PYTHON):
        return False
    for path, text in stamp["made"].items():
        if text and not os.path.exists(path):
            write(path, text)
    return all(os.path.exists(path) for path in stamp["made"])


def install(packages):
    if is_current(packages):
        return
    built = json.loads(read(STAMP) or "{}").get("made", [])
    shutil.rmtree(VENV, ignore_errors=True)
    before = set(files_below(".")).difference(built)
    pyproject = read_pyproject() if os.path.exists("pyproject.toml") else {}
    try:
        if os.path.exists("uv.lock"):
            install_with_uv(pyproject, packages)
        elif os.path.exists("poetry.lock") or table(pyproject, "tool.poetry.dependencies"):
            install_with_poetry(pyproject, packages)
        elif not install_with_pip(pyproject, packages):
            return
    finally:
        if os.path.isdir(VENV):
            write(os.path.join(VENV, ".gitignore"), "*\n")
    for folder in glob.glob("*.egg-info") + glob.glob("*/*.egg-info"):
        write(os.path.join(folder, ".gitignore"), "*\n")
    add_tools(packages)
    made = {path: read(path) if re.search(r"version\w*\.py$", path) else "" for path in files_below(".") if path not in before}
    write(STAMP, json.dumps({"fingerprint": fingerprint(packages), "made": made}))


if __name__ == "__main__":
    if sys.argv[1:2] == ["install"]:
        install(sys.argv[2:])
    elif sys.argv[1:2] == ["run"] and sys.argv[2:]:
        activate()
        if not shutil.which(sys.argv[2]):
            print(sys.argv[2] + " is not installed; add it to the runner's setup", file=sys.stderr)
            sys.exit(127)
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
        os.execvp(sys.argv[2], sys.argv[2:])
    else:
        sys.exit(__doc__)
