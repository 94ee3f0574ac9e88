"""Switching Matplotlib off, without the cost of importing it for a script that does not."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from typing import Any

from ._stubs import pretending

_PYLAB = (
    "annotate axhline axis axvline bar clf close colorbar contour contourf draw errorbar figure gca gcf grid hist "
    "imshow ion legend loglog pause plot savefig scatter semilogx semilogy show subplot subplots text title xlabel "
    "xlim xticks ylabel ylim yticks"
)


def replace(stack: ExitStack, owner: object, **values: object) -> None:
    """Set attributes of `owner` until `stack` closes."""
    for name, value in values.items():
        stack.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def _nothing(*args: object, **kwargs: object) -> None:
    pass


def _silent(stack: ExitStack, owner: object, *names: str) -> None:
    for name in names:
        # Each keeps its docstring and signature, which pyplot reads and rewrites.
        replace(stack, owner, **{name: wraps(getattr(owner, name))(lambda *args, **kwargs: None)})


def _library(stack: ExitStack, matplotlib: Any) -> None:
    stack.enter_context(matplotlib.rc_context())
    # Reading rcParams["backend"] in the usual way would pick a backend, and so load a GUI toolkit.
    before = dict.__getitem__(matplotlib.rcParams, "backend")
    stack.callback(_restore_backend, matplotlib, before)
    matplotlib.use("agg")
    matplotlib.rcParams.update({"interactive": False, "figure.max_open_warning": 0})
    _silent(stack, matplotlib, "use")


def _restore_backend(matplotlib: Any, backend: object) -> None:
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is not None:
        vars(pyplot)["_backend_mod"] = None  # pyplot loads the restored one when it next needs it
    dict.__setitem__(matplotlib.rcParams, "backend", backend)


def _pyplot(stack: ExitStack, pyplot: Any) -> None:
    before, switch = set(pyplot.get_fignums()), pyplot.switch_backend
    stack.callback(lambda: [pyplot.close(number) for number in set(pyplot.get_fignums()) - before])
    switch("agg")
    replace(stack, pyplot, switch_backend=lambda name: switch("agg"))
    _silent(stack, pyplot, "show", "pause", "draw", "ion")


def _figure(stack: ExitStack, figure: Any) -> None:
    _silent(stack, figure.Figure, "show", "savefig", "waitforbuttonpress")


def _animation(stack: ExitStack, animation: Any) -> None:
    start = animation.Animation.__init__

    def started(self: Any, *args: object, **kwargs: object) -> None:
        start(self, *args, **kwargs)
        self._draw_was_started = True  # or it warns, whenever it is collected, that it was never shown

    replace(stack, animation.Animation, __init__=started)
    _silent(stack, animation.Animation, "save")


_SWITCHES = {
    "matplotlib": _library,
    "matplotlib.figure": _figure,
    "matplotlib.pyplot": _pyplot,
    "matplotlib.animation": _animation,
}


class _AfterImport:
    """Applies each switch as soon as its module has been imported."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _SWITCHES else None
        if spec is None or spec.loader is None:
            return None
        loader, execute = spec.loader, spec.loader.exec_module

        def execute_then_switch(module: object) -> None:
            del vars(loader)["exec_module"]
            execute(module)  # type: ignore[arg-type]
            _SWITCHES[name](self.stack, module)

        vars(loader)["exec_module"] = execute_then_switch
        return spec


@contextmanager
def plots_off() -> Iterator[None]:
    """Within this `with` block, Matplotlib opens no window, waits for nothing and saves no file.

    Its functions still return their values, such as a histogram's counts. If it is not installed, it is stubbed.
    """
    with ExitStack() as stack:
        spec = find_spec("matplotlib")
        if spec is None or not spec.has_location:
            import numpy

            plotting = _PYLAB.split()
            pylab = {name: getattr(numpy, name) for name in numpy.__all__ if name in vars(numpy) and name[0] != "_"}
            pylab = {name: value for name, value in pylab.items() if name not in ("max", "min", "round", "abs", "bool")}
            contents = {"matplotlib.pyplot": plotting, "pylab": pylab | dict.fromkeys(plotting, _nothing)}
            stack.enter_context(pretending({"matplotlib", "mpl_toolkits", "pylab"}, contents))
        else:
            for name, switch in _SWITCHES.items():
                if name in sys.modules:
                    switch(stack, sys.modules[name])
            hook = _AfterImport(stack)
            sys.meta_path.insert(0, hook)
            stack.callback(sys.meta_path.remove, hook)
        yield
