"""All that jaxevo knows of XLA: the shape of code that each device wants, and how to get it.

A GPU wants `vmap`: every item takes every branch, in step. A CPU core wants what a C programmer would write: one
item after another, with real branches, early exits and updates in place. XLA's CPU back end runs each operation
of such a loop as a task of its own, unless the loop is inside a call marked `xla_cpu_small_call`, which it compiles
to one native function. That mark is no documented interface. It changes speed only, never results, and the
environment variable JAXEVO_NATIVE_LOOPS=0 leaves it out.
"""

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, Primitive, jaxprs_in_params

T = TypeVar("T")

# `with vectorised(True):` traces the accelerator's shape on any device, to test it or export it.
vectorised = jax.make_user_context(default_value=False)
inside_native = jax.make_user_context(default_value=False)  # While the body of a native function is traced.
native_loops = jax.make_user_context(default_value=os.environ.get("JAXEVO_NATIVE_LOOPS") != "0")

# These become calls into XLA's runtime or libraries, which a native function cannot make.
_NEED_RUNTIME = ("sort", "top_k", "dot_general", "conv_general", "fft", "callback", "debug", "ffi", "rng_bit")
_LIBM = ("sin", "cos")
_LAPACK = {item.name for item in vars(lax.linalg).values() if isinstance(item, Primitive)}
_LIBRARY_REDUCES = 4096  # From this many elements, so does a reduction, unless it is of int32 or bool.
_CUDA_GRAPHS = {"xla_gpu_enable_command_buffer": "FUSION,WHILE,CONDITIONAL", "xla_gpu_graph_min_graph_size": 1}


def platform() -> str:
    """That of the device that JAX would use here: the one of `jax.default_device`, or else its first."""
    chosen = jax.default_device.value
    return getattr(chosen, "platform", chosen) or jax.default_backend()


def is_vectorised() -> bool:
    """Whether code takes the accelerator's shape, in which all items of a batch go in step."""
    return bool(vectorised.value) or platform() != "cpu"


def compiler_options() -> dict[str, Any]:
    """For an outermost `jit`. With these, CUDA runs whole loops and branches without waiting for the host."""
    return _CUDA_GRAPHS if platform() == "gpu" else {}


def cores() -> int:
    """The CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def make_cores_devices() -> None:
    """Make each CPU core a JAX device, unless their number is set already, or JAX has started with one."""
    if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        with contextlib.suppress(RuntimeError):
            jax.config.update("jax_num_cpu_devices", cores())


def fusion_barrier(values: T) -> T:
    """The same values, computed here and once.

    XLA would otherwise compute them anew in each place that uses them. It would then also fuse a read of an array
    into a later update of it, and have to copy the array. On a CPU, fusion stops only at a call that stays one.
    """
    return values if platform() != "cpu" else set_xla_metadata(_hand_back(values), inlineable="false")


def kernel_barrier(values: T) -> T:
    """The same values, which an accelerator writes to memory here.

    It would otherwise compute them anew for every element of a larger array that is made from them.
    """
    return lax.optimization_barrier(values) if is_vectorised() else values


@jax.jit
def _hand_back(values: T) -> T:
    return lax.optimization_barrier(values)  # Without the barrier JAX would drop the call.


def without_recomputing(function: Callable[..., T]) -> Callable[..., T]:
    """`function`, with a `fusion_barrier` after each operation that XLA takes for cheap but a CPU calls libm for."""

    def run(closed: ClosedJaxpr, *arguments: Any) -> list[Any]:
        known = dict(zip([*closed.jaxpr.constvars, *closed.jaxpr.invars], [*closed.consts, *arguments], strict=True))

        def read(variables: Sequence[Any]) -> list[Any]:
            return [one.val if isinstance(one, Literal) else known[one] for one in variables]

        for equation in closed.jaxpr.eqns:
            name, given = equation.primitive.name, read(equation.invars)
            if name == "jit" and _uses(equation.params["jaxpr"].jaxpr, _LIBM.__contains__):
                found = run(equation.params["jaxpr"], *given)
            else:
                with equation.ctx.manager:
                    found = equation.primitive.bind(*given, **equation.primitive.get_bind_params(equation.params))
                found = found if equation.primitive.multiple_results else [found]
            known.update(zip(equation.outvars, fusion_barrier(found) if name in _LIBM else found, strict=True))
        return read(closed.jaxpr.outvars)

    def wrapped(*arguments: Any) -> T:
        closed, results = jax.make_jaxpr(function, return_shape=True)(*arguments)
        return jax.tree.unflatten(jax.tree.structure(results), run(closed, *jax.tree.leaves(arguments)))

    return wrapped


def native(function: Callable[..., T]) -> Callable[..., T]:
    """On a CPU, compile `function` to one native function."""
    if is_vectorised() or inside_native.value:
        return function

    def hoisted(*arguments: Any) -> T:
        """Traced values that the function closes over become arguments like the others."""
        with inside_native(True):
            closed, results = jax.make_jaxpr(function, return_shape=True)(*arguments)
        traced = {place: value for place, value in enumerate(closed.consts) if isinstance(value, jax.core.Tracer)}

        # What it never reads is left out, so that the code which computes that can be dropped.
        read = {id(one) for equation in closed.jaxpr.eqns for one in equation.invars} | {*map(id, closed.jaxpr.outvars)}
        pairs = zip(closed.jaxpr.invars, jax.tree.leaves(arguments), strict=True)

        def opened(traced: dict[int, Array], leaves: list[Array | None]) -> T:
            constants = [traced.get(place, value) for place, value in enumerate(closed.consts)]
            return jax.tree.unflatten(
                jax.tree.structure(results), jax.core.eval_jaxpr(closed.jaxpr, constants, *leaves)
            )

        return _marked(opened)(traced, [leaf if id(name) in read else None for name, leaf in pairs])

    return hoisted


def _marked(function: Callable[..., T]) -> Callable[..., T]:
    @jax.jit
    def call(*arguments: Any) -> tuple[T, Any]:
        # XLA aborts on a native function with an argument that ends up unused, so all are handed back as well.
        # The barriers keep JAX from pruning them again.
        return lax.optimization_barrier((function(*arguments), arguments))

    @jax.custom_batching.sequential_vmap  # Batching the body would bring scatters into it.
    def marked(*arguments: Any) -> T:
        # XLA would copy a constant into the function, and so leave its argument unused after all.
        arguments = lax.optimization_barrier(arguments)
        results = call(*arguments)
        if native_loops.value and not needs_runtime(call.trace(*arguments).jaxpr.jaxpr):
            results = set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")
        return lax.optimization_barrier(results)[0]

    return marked


def has_loop(jaxpr: Jaxpr) -> bool:
    """Whether traced code has a loop of unknown length, or calls back into Python."""
    return _uses(jaxpr, lambda name: name == "while" or "callback" in name)


def has_floats(jaxpr: Jaxpr) -> bool:
    """Whether traced code computes any float."""
    return any(
        any(jnp.issubdtype(getattr(result.aval, "dtype", bool), jnp.inexact) for result in equation.outvars)
        or any(map(has_floats, jaxprs_in_params(equation.params)))
        for equation in jaxpr.eqns
    )


def _uses(jaxpr: Jaxpr, is_wanted: Callable[[str], bool]) -> bool:
    return any(
        is_wanted(equation.primitive.name)
        or any(_uses(inner, is_wanted) for inner in jaxprs_in_params(equation.params))
        for equation in jaxpr.eqns
    )


def needs_runtime(jaxpr: Jaxpr) -> bool:
    """Whether traced code cannot be compiled to one native function."""
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        # XLA turns a scatter to a single place into an update in place.
        scatters = name.startswith("scatter") and len(equation.invars[1].aval.shape) > 1  # type: ignore[attr-defined]
        reduced: Any = name.startswith("reduce_") and equation.invars[0].aval
        reduces = reduced and reduced.size >= _LIBRARY_REDUCES and reduced.dtype not in (jnp.int32, jnp.bool_)
        if scatters or reduces or name in _LAPACK or any(word in name for word in _NEED_RUNTIME):
            return True
        if any(needs_runtime(inner) for inner in jaxprs_in_params(equation.params)):
            return True
    return False
