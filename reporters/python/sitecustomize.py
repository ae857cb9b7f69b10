"""Loaded into every Python process of a check through PYTHONPATH. It waits for a test runner to be imported."""

import os
import sys


def _after_import(hooks):
    class Finder:
        def find_spec(self, name, path=None, target=None):
            hook = hooks.pop(name, None)
            if hook is None:
                return None
            import importlib.util

            spec = importlib.util.find_spec(name)
            hooks[name] = hook
            if spec is None or not hasattr(spec.loader, "path"):
                return spec
            execute = spec.loader.exec_module

            def exec_module(module):
                execute(module)
                hook(module)

            spec.loader.exec_module = exec_module
            return spec

    sys.meta_path.insert(0, Finder())


def _ignore_bytecode(root):
    """A .pyc passes for current after an edit that keeps the file's size and falls in the same second."""
    from importlib.machinery import SourceFileLoader

    cached = SourceFileLoader.get_code

    def get_code(self, name):
        path = self.get_filename(name)
        if "-packages" in path or not os.path.realpath(path).startswith(root + os.sep):
            return cached(self, name)
        return self.source_to_code(self.get_data(path), path)

    SourceFileLoader.get_code = get_code


def _add_pytest_plugin(config):
    # PYTEST_PLUGINS would stop pytest wherever a script replaces PYTHONPATH.
    config.default_plugins += ("baton_pytest",)


def _run_shadowed_sitecustomize(here):
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(here) + 1 :])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if sys.version_info >= (3, 6):
    if "BATON_ROOT" in os.environ:
        import baton_unittest

        _ignore_bytecode(os.environ["BATON_ROOT"])
        _after_import({"_pytest.config": _add_pytest_plugin, "unittest": baton_unittest.install})
    _run_shadowed_sitecustomize(os.path.dirname(__file__))
