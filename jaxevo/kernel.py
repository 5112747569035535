"""How a function of one item becomes a loop over many, in the shape that the device wants.

A GPU wants `vmap`: every item takes every branch, in step. A CPU core wants what a C programmer would write: one
item after another, with real branches, early exits and updates in place. XLA's CPU back end runs each operation
of such a loop as a task of its own, unless the loop is inside a call marked `xla_cpu_small_call`, which it compiles
to one native function. The mark changes speed only, never results.
"""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import Jaxpr, Primitive, jaxprs_in_params
from jax.sharding import PartitionSpec
from jax.typing import ArrayLike

Tree = Any  # A pytree of arrays.
T = TypeVar("T")

# `with wide(True):` traces the accelerator's shape on any device, to test it or export it.
wide = jax.make_user_context(default_value=False)
_inside = jax.make_user_context(default_value=False)  # While the body of a native function is traced.

# These become calls into XLA's runtime or libraries, which a native function cannot make.
_NEED_RUNTIME = ("sort", "top_k", "dot_general", "conv_general", "fft", "callback", "debug", "ffi", "rng_bit")
_LAPACK = {item.name for item in vars(lax.linalg).values() if isinstance(item, Primitive)}
_LIBRARY_REDUCES = 4096  # From this many elements, so does a reduction, unless it is of int32 or bool.
_FEW = 64  # Elements that one thread of an accelerator reduces sooner than many would.
_CUDA_GRAPHS = {"xla_gpu_enable_command_buffer": "FUSION,WHILE,CONDITIONAL", "xla_gpu_graph_min_graph_size": 1}


def platform() -> str:
    """That of the device that JAX would use here: the one of `jax.default_device`, or else its first."""
    chosen = jax.default_device.value
    return getattr(chosen, "platform", chosen) or jax.default_backend()


def is_wide() -> bool:
    return bool(wide.value) or platform() != "cpu"


def compiler_options() -> dict[str, Any]:
    """For an outermost `jit`. With these, CUDA runs whole loops and branches without waiting for the host."""
    return _CUDA_GRAPHS if platform() == "gpu" else {}


def cores() -> int:
    """The CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count(items: Tree) -> int:
    """The length of the leading axis."""
    return len(jax.tree.leaves(items)[0])


def rebuilt(like: T, leaves: Sequence[Any]) -> T:
    """A pytree of the structure of `like`."""
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def padded(size: int) -> int:
    """The next power of two."""
    return 1 << (size - 1).bit_length()


def at(items: T, *index: ArrayLike) -> T:
    """`leaf[index]` of every leaf, for scalar indices, which are clamped and never count from the end."""
    return jax.tree.map(lambda array: _at(array, *index), items)


def put(items: T, index: ArrayLike | tuple[ArrayLike, ...], item: Any) -> T:
    """`leaf.at[index].set(...)` of every leaf, for scalar indices in range: in place on a CPU, no scatter on a GPU."""
    indices = index if isinstance(index, tuple) else (index,)
    return jax.tree.map(lambda array, value: _put(array, value, *indices), items, item)


def take(items: T, indices: ArrayLike) -> T:
    """`leaf[indices]` of every leaf, for an array of indices that are all in range."""
    return jax.tree.map(lambda array: _take(array, indices), items)


def widened(array: Array, size: int = 0) -> Array:
    """A vector followed by zeros, to at least `size`, and on a CPU to a power of two for `look_up`."""
    size = max(size, len(array))
    return lax.dynamic_update_slice(jnp.zeros(size if is_wide() else padded(size), array.dtype), array, (0,))


def masked(places: Array, size: int) -> Array:
    """Places that are below `size`, in a form that needs no bounds check if that is a power of two."""
    return places & size - 1 if size == padded(size) else places


def look_up(array: Array, places: Array) -> Array:
    """`take` for inner loops."""
    return take(array, masked(places, len(array)))


def choose(condition: ArrayLike, yes: T, no: T) -> T:
    """`where` on pytrees; the condition lines up with the leading axes."""
    flag = jnp.asarray(condition)

    def pick(one: Any, other: Any) -> Any:
        """What is the same on both sides stays that very value, so that a loop over many runs need not carry it."""
        return one if one is other else jnp.where(flag[(...,) + (None,) * (jnp.ndim(one) - flag.ndim)], one, other)

    return jax.tree.map(pick, yes, no)


def keep(condition: Array, new: T, old: T) -> T:
    """`choose` for one condition that is seldom true: on a CPU a branch, so nothing is copied when it is false."""
    return lax.cond(condition, lambda: new, lambda: old)


def settled(values: T) -> T:
    """The same values, computed here and once.

    XLA would otherwise compute them anew in each place that uses them. It would then also fuse a read of an array
    into a later update of it, and have to copy the array. On a CPU, fusion stops only at a call that stays one.
    """
    return values if platform() != "cpu" else set_xla_metadata(_hand_back(values), inlineable="false")


@jax.jit
def _hand_back(values: T) -> T:
    return lax.optimization_barrier(values)  # Without the barrier JAX would drop the call.


def join(*batches: T) -> T:
    return jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *batches)


def stack(*items: T) -> T:
    return jax.tree.map(lambda *arrays: jnp.stack(arrays), *items)


def strung(*parts: Any) -> Array:
    """Short vectors and scalars, end to end.

    Under `vmap`, a stack's own axis comes first, and an accelerator then transposes whole populations to suit it.
    """
    if not is_wide() or len(parts) == 1:
        return jnp.hstack(parts)
    numbers = [number for part in parts for number in (jnp.unstack(part) if jnp.ndim(part) else [part])]
    return sum(jnp.where(jnp.arange(len(numbers)) == place, number, 0) for place, number in enumerate(numbers))  # type: ignore[return-value]


def first(items: T, size: int) -> T:
    return jax.tree.map(lambda array: array[:size], items)


def flatten(items: T) -> T:
    """Merge the two leading axes."""
    return jax.tree.map(lambda array: array.reshape(array.shape[0] * array.shape[1], *array.shape[2:]), items)


def blocks(items: T, size: int) -> T:
    """Split the leading axis into blocks of `size`. The last is filled up with copies of the last item."""

    def split(array: Array) -> Array:
        missing = -len(array) % size
        filler = jnp.broadcast_to(array[-1:], (missing, *array.shape[1:]))
        filled = jnp.concatenate([array, filler]) if missing else array
        return filled.reshape(len(filled) // size, size, *array.shape[1:])

    return jax.tree.map(split, items)


def reduce(combine: Any, values: Array) -> Array:
    """`combine.reduce`, for a ufunc. By halves, since XLA's own takes one element at a time in a native function."""
    if is_wide() and len(values) > _FEW:
        return combine.reduce(values).astype(values.dtype)
    spare = []
    while len(values) > 1:
        half = len(values) // 2
        values = settled(values) if len(values) % 2 and half > 64 else values  # Or XLA computes them twice.
        spare += [values[-1]] * (len(values) % 2)
        values = combine(values[:half], values[half : 2 * half])
    return functools.reduce(combine, spare, values[0])


def native(function: Callable[..., T]) -> Callable[..., T]:
    """On a CPU, compile `function` to one native function."""
    if is_wide() or _inside.value:
        return function

    def hoisted(*arguments: Any) -> T:
        """Traced values that the function closes over, such as dials, become arguments like the others."""
        with _inside(True):
            closed, results = jax.make_jaxpr(function, return_shape=True)(*arguments)
        traced = {place: value for place, value in enumerate(closed.consts) if isinstance(value, jax.core.Tracer)}

        def opened(traced: dict[int, Array], leaves: list[Array]) -> T:
            constants = [traced.get(place, value) for place, value in enumerate(closed.consts)]
            return rebuilt(results, jax.core.eval_jaxpr(closed.jaxpr, constants, *leaves))

        return _marked(opened)(traced, jax.tree.leaves(arguments))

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
        if not _needs_runtime(call.trace(*arguments).jaxpr.jaxpr):
            results = set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")
        return lax.optimization_barrier(results)[0]

    return marked


def loop(function: Callable[[Any], T], items: Tree) -> T:
    """`function(item)` for every item, stacked; for use inside `native` or `each`."""
    return jax.vmap(function)(items) if is_wide() else lax.map(function, items)


def each(function: Callable[..., T], items: Tree, *shared: Tree) -> T:
    """`function(item, *shared)` for every item, stacked, on one device."""
    return native(lambda items, *shared: loop(lambda item: function(item, *shared), items))(items, *shared)


def spread(function: Callable[..., T], items: Tree, *shared: Tree) -> T:
    """`function(items, *shared)`, with the items shared out over the devices of the mesh, if one is set.

    Every device ends with the whole result, so nothing that follows depends on the number of devices.
    """
    mesh = jax.sharding.get_abstract_mesh()
    if mesh.size <= 1 or mesh.manual_axes or _inside.value:
        return function(items, *shared)

    def share(parts: Tree, *shared: Tree) -> T:
        results = function(at(parts, lax.axis_index(mesh.axis_names)), *shared)
        return lax.all_gather(results, mesh.axis_names, tiled=True)

    whole = PartitionSpec()
    parts = blocks(items, -(-count(items) // mesh.size))
    return first(jax.shard_map(share, in_specs=whole, out_specs=whole, check_vma=False)(parts, *shared), count(items))


def spread_each(function: Callable[..., T], items: Tree, *shared: Tree) -> T:
    return spread(functools.partial(each, function), items, *shared)


def _needs_runtime(jaxpr: Jaxpr) -> bool:
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        # XLA turns a scatter to a single place into an update in place.
        scatters = name.startswith("scatter") and len(equation.invars[1].aval.shape) > 1  # type: ignore[attr-defined]
        reduced: Any = name.startswith("reduce_") and equation.invars[0].aval
        reduces = reduced and reduced.size >= _LIBRARY_REDUCES and reduced.dtype not in (jnp.int32, jnp.bool_)
        if scatters or reduces or name in _LAPACK or any(word in name for word in _NEED_RUNTIME):
            return True
        if any(_needs_runtime(inner) for inner in jaxprs_in_params(equation.params)):
            return True
    return False


def _corner(array: Array, index: tuple[ArrayLike, ...]) -> list[Array]:
    return [lax.convert_element_type(place, jnp.int32) for place in index + (0,) * (array.ndim - len(index))]


@jax.jit
def _at(array: Array, *index: ArrayLike) -> Array:
    rest = array.shape[len(index) :]
    item = lax.dynamic_slice(array, _corner(array, index), (1,) * len(index) + rest, allow_negative_indices=False)
    return item.reshape(rest)


@jax.jit
def _put(array: Array, value: ArrayLike, *index: ArrayLike) -> Array:
    item = jnp.broadcast_to(jnp.asarray(value).astype(array.dtype), (1,) * len(index) + array.shape[len(index) :])
    if is_wide():
        hits = [lax.broadcasted_iota(jnp.int32, array.shape, axis) == place for axis, place in enumerate(index)]
        return jnp.where(jnp.stack(hits).all(0), item, array)
    return lax.dynamic_update_slice(array, item, _corner(array, index), allow_negative_indices=False)


@jax.jit
def _take(array: Array, indices: Array) -> Array:
    return array.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
