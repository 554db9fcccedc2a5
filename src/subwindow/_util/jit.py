"""How kernels are compiled: lazily, without the GIL, and once per installation."""

import gc
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import register_jitable
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])


class _Helper(JITCodeLibrary):  # type: ignore[misc]
    """Code that only kernels call. It is optimised and assembled with them, not also on its own."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to tell

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        callees = (getattr(callee, "parts", [callee]) for callee in self._linking_libraries)
        self.parts, self._finalized = [*dict.fromkeys(chain(*callees)), self], True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _get_module_for_linking(self) -> Any:
        """With all that it calls. Callers come first, as linking drops what nothing calls yet."""
        own, *callees = map(JITCodeLibrary._get_module_for_linking, reversed(self.parts))
        module = own.clone()
        for callee in callees:
            module.link_in(callee, preserve=True)
        return module


class _OutlinedHelper(_Helper):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.update(["noinline", "optsize"])
        super().add_ir_module(module)


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        library = _OutlinedHelper if hasattr(function, "is_outlined") else _Helper
        self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        """Without the passes for closures and array expressions, of which helpers have none."""
        [pipeline] = super().define_pipelines()
        skipped = InlineClosureLikes, NopythonRewrites
        pipeline.passes = [step for step in pipeline.passes if step[0] not in skipped]
        return [pipeline]


# Counting references would cost more than most bounds do. Without it, code cannot allocate.
_LEAN: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
JITABLE = _LEAN | {"pipeline_class": _HelperCompiler, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that Python calls.

    It should return only numbers and plain tuples. Numba builds arrays and NamedTuples by calling
    Python, and crashes if a Ctrl-C is pending then.
    """
    return _compile(function, {"error_model": "numpy"})


def lean_kernel(function: F) -> F:
    """As `kernel`, for one that allocates nothing and so need not count references."""
    return _compile(function, _LEAN)


def callback(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """As `lean_kernel`, for one that is called by its address. It is then given a signature."""
    _name_after_sources(function)

    def compile_for(signature: Any) -> Any:
        with suppress(RuntimeError):  # no writable folder, as for kernels
            return numba.cfunc(signature, cache=True, **_LEAN)(function)
        return numba.cfunc(signature, **_LEAN)(function)

    return compile_for


def _name_after_sources(function: Callable[..., Any]) -> None:
    """Numba names a cache file after its function, and notices edits to that one's file only."""
    function.__qualname__ += "_" + _source_digest(Path(function.__code__.co_filename).parent)


def _compile(function: F, options: dict[str, Any]) -> F:
    _name_after_sources(function)
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # no writable folder: each process compiles for itself
        compiled.enable_caching()
    return cast(F, compiled)


def jitable(function: F) -> F:
    """Let kernels call a function that allocates nothing. It stays Python for other callers."""
    return cast(F, register_jitable(**JITABLE)(function))


def outlined(function: F) -> F:
    """As `jitable`, for a loop that gains nothing from being unrolled or pasted into callers."""
    function.is_outlined = True  # type: ignore[attr-defined]
    return jitable(function)


def inlined(function: F) -> F:
    """Paste a function into the kernel that calls it."""
    return cast(F, numba.njit(inline="always")(function))


def reordering(function: F) -> F:
    """As `jitable`, but sums may be added in any order, so that they can be vectorised."""
    return cast(F, register_jitable(**JITABLE, fastmath={"reassoc", "nnan", "nsz"})(function))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view for kernels, so that writable and read-only arrays share one compilation."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


@cache
def _source_digest(folder: Path) -> str:
    package = Path(__file__).parents[1]
    shared = [*package.glob("search/**/*.py"), *package.glob("quality/**/*.py"), Path(__file__)]
    sources = sorted({*shared, *folder.glob("*.py")})
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:10]


class _WhileCompiling(event.Listener):  # type: ignore[misc]
    """Says, once, why the program pauses; and collects no garbage, which would prolong that."""

    announced = False
    paused_by: object = None  # the outermost of the compilations, which nest

    def on_start(self, compilation: Any) -> None:
        if not str(compilation.data["dispatcher"].py_func.__module__).startswith("subwindow."):
            return
        if not self.announced:
            self.announced = True
            logging.getLogger(__name__).info("Compiling for this machine; later runs skip this.")
        if gc.isenabled():
            self.paused_by = compilation.data
            gc.disable()

    def on_end(self, compilation: Any) -> None:
        if compilation.data is self.paused_by:
            self.paused_by = None
            gc.enable()


event.register("numba:compile", _WhileCompiling())
