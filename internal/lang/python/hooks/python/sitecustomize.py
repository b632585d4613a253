"""Hooks unittest and pytest at the moment when a program imports them."""

import os
import sys


def _hook_unittest(module):
    import agentfix_unittest

    agentfix_unittest.install(module)


def _hook_pytest(module):
    # Unlike PYTEST_ADDOPTS, this cannot break a pytest that has lost our PYTHONPATH.
    module.default_plugins = tuple(module.default_plugins) + ("agentfix_pytest",)


class _AfterImport:
    hooks = {"unittest": _hook_unittest, "_pytest.config": _hook_pytest}

    def find_spec(self, name, path=None, target=None):
        hook = self.hooks.pop(name, None)
        if hook is None:
            return None
        import importlib.util

        # The hook is out of the way during our own search. A search alone imports nothing, so it goes back.
        spec = importlib.util.find_spec(name)
        self.hooks[name] = hook
        if spec is not None:
            execute = spec.loader.exec_module

            def exec_module(module):
                execute(module)
                hook(module)

            spec.loader.exec_module = exec_module
        return spec


def _run_the_hidden_sitecustomize():
    from importlib.machinery import PathFinder

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec is not None and spec.loader is not None:
        import importlib.util

        sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if sys.version_info >= (3, 6):
    if "AGENTFIX_REPORT" in os.environ:
        sys.meta_path.insert(0, _AfterImport())
    _run_the_hidden_sitecustomize()
