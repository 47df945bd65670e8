"""Tenon's operators and programs from Python: `tenon.softmax(a + b, -1)`."""

import os
import typing

from . import _shared_libraries  # noqa: F401

# isort: split
from . import _native, autograd, functions, ops
from ._native import (
    Context,
    Error,
    Generator,
    OutOfMemoryError,
    Stream,
    Tensor,
    cuda_empty_cache,
    cuda_is_available,
    cuda_memory_allocated,
    cuda_memory_reserved,
    cuda_synchronize,
    dtype,
    empty_host_cache,
    from_dlpack,
    get_num_threads,
    global_context,
    has_cuda,
    has_cudnn,
    has_cufft,
    has_cusolver,
    has_cusparselt,
    has_onednn,
    host_cache_bytes,
    layout,
    manual_seed,
    memory_format,
    schemas,
    set_host_cache_limit,
    set_num_threads,
)
from ._tensor import tensor
from .autograd import no_grad
from .program import Outputs, Program

# The functions are left out of __all__, since some have the names of Python's built-ins.
if typing.TYPE_CHECKING:
    from .functions import *  # noqa: F403
else:
    globals().update(functions._functions())


def load_library(path: str | os.PathLike[str]) -> None:
    """Loads a plug-in, whose operators are then `ops.namespace.name.overload`."""
    _native.load_library(os.fspath(path))
    ops._refresh()


def load_safetensors(path: str | os.PathLike[str], device: str = "cpu") -> dict[str, Tensor]:
    return _native.load_safetensors(os.fspath(path), device)


def save_safetensors(path: str | os.PathLike[str], tensors: dict[str, Tensor]) -> None:
    _native.save_safetensors(os.fspath(path), tensors)


bool = dtype.bool
uint8 = dtype.uint8
int8 = dtype.int8
int16 = dtype.int16
int32 = dtype.int32
int64 = dtype.int64
float16 = dtype.float16
bfloat16 = dtype.bfloat16
float32 = dtype.float32
float64 = dtype.float64
uint16 = dtype.uint16
uint32 = dtype.uint32
uint64 = dtype.uint64
float8_e4m3fn = dtype.float8_e4m3fn
float8_e5m2 = dtype.float8_e5m2
complex64 = dtype.complex64
complex128 = dtype.complex128
contiguous_format = memory_format.contiguous_format
preserve_format = memory_format.preserve_format
channels_last = memory_format.channels_last
channels_last_3d = memory_format.channels_last_3d
strided = layout.strided

__all__ = [
    "Context",
    "Error",
    "Generator",
    "OutOfMemoryError",
    "Outputs",
    "Program",
    "Stream",
    "Tensor",
    "autograd",
    "cuda_empty_cache",
    "cuda_is_available",
    "cuda_memory_allocated",
    "cuda_memory_reserved",
    "cuda_synchronize",
    "dtype",
    "empty_host_cache",
    "from_dlpack",
    "get_num_threads",
    "global_context",
    "has_cuda",
    "has_cudnn",
    "has_cufft",
    "has_cusolver",
    "has_cusparselt",
    "has_onednn",
    "host_cache_bytes",
    "layout",
    "load_library",
    "load_safetensors",
    "manual_seed",
    "memory_format",
    "no_grad",
    "ops",
    "save_safetensors",
    "schemas",
    "set_host_cache_limit",
    "set_num_threads",
    "tensor",
]
