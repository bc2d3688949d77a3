"""Points editable installs of the user's work tree at qabot's checkout, so that a commit is tested with its own code."""
import os
import sys


def _redirect(work_tree, checkout):
    def within(path, folder):
        return (path + os.sep).startswith(folder + os.sep)

    # A virtual environment may lie in the work tree, and its packages stay where they are.
    environment = os.path.realpath(sys.prefix)

    def moved(path):
        real = os.path.realpath(path) if os.path.isabs(path) else ""
        installed = within(real, environment) and within(environment, work_tree) and environment != work_tree
        if not real or installed or "site-packages" in real.split(os.sep) or not within(real, work_tree):
            return path
        return checkout + real[len(work_tree):]

    sys.path[:] = [moved(path) for path in sys.path]
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for package, path in getattr(finder, "MAPPING", {}).items():
                finder.MAPPING[package] = moved(path)
            for paths in getattr(finder, "NAMESPACES", {}).values():
                paths[:] = [moved(path) for path in paths]


def _run_next():
    """Runs the module of this name that this one hides."""
    from importlib import machinery, util

    here = os.path.dirname(__file__)
    spec = machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != here])
    if spec:
        spec.loader.exec_module(util.module_from_spec(spec))


if sys.version_info[0] > 2 and "QA_CHECKOUT" in os.environ:
    _redirect(os.environ["QA_WORK_TREE"], os.environ["QA_CHECKOUT"])
    _run_next()
