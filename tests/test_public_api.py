"""The released names, pinned. A line of public_api.txt may gain an optional argument, but may never go."""

import argparse
import importlib
import inspect
import re
from pathlib import Path

import pytest

MODULES = ["pytest_physverify", "physverify_core"]
MODULES += [f"physverify_core.{name}" for name in ("dynamics", "ising", "loaders", "references", "steppers")]
COMMANDS = ("run", "init", "order", "references", "smoke", "suite", "score", "hook", "mcp")


def signature(function):
    found = inspect.signature(function)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in found.parameters.values()]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def names():
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__):
            value, full = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                members = sorted({*vars(value), *getattr(value, "__annotations__", ())})
                yield f"{full}: {' '.join(member for member in members if not member.startswith('_'))}".rstrip(": ")
            else:
                yield full + (signature(value) if inspect.isfunction(value) else "")


def commands():
    for name in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"pytest_physverify._cli.{name}").add_arguments(parser)
        arguments = [(action.option_strings or [action.dest])[-1] for action in parser._actions]
        yield " ".join(["physverify", name, *arguments])


@pytest.fixture
def surface(pytestconfig):
    flags = sorted(f"--{name.replace('_', '-')}" for name in vars(pytestconfig.option) if name.startswith("physverify"))
    marks = sorted(
        f"mark {line.partition(':')[0]}" for line in pytestconfig.getini("markers") if "physverify" in line[:10]
    )
    plugins = [pytestconfig.pluginmanager.getplugin(f"physverify-{part}") for part in ("fixtures", "ising")]
    fixtures = sorted(f"fixture {name}" for plugin in plugins for name in vars(plugin) if re.match("verify(_|$)", name))
    return [*names(), *flags, *marks, *fixtures, *commands()]


def test_the_public_surface_is_the_pinned_one(surface):
    assert surface == Path(__file__).with_name("public_api.txt").read_text(encoding="utf-8").splitlines()
