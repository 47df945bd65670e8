"""Moving arguments from PyTorch to Tenon, and results back."""

from operator import attrgetter

import tenon
import torch
import torch.ao.quantization.fx._decomposed  # This defines quantized_decomposed.
import torchvision  # noqa: F401 (This defines its operators.)

DTYPES = {getattr(torch, dtype.name): dtype for dtype in tenon.dtype}
FLOAT8 = [torch.float8_e4m3fn, torch.float8_e5m2]
# Few operators take these dtypes.
FOR_STORAGE = [torch.uint16, torch.uint32, torch.uint64, *FLOAT8]
FLOATS = [dtype for dtype in DTYPES if dtype.is_floating_point and dtype not in FLOAT8]
_FORMATS = ["strided", "contiguous_format", "preserve_format", "channels_last", "channels_last_3d"]
_CONSTANTS = DTYPES | {getattr(torch, name): getattr(tenon, name) for name in _FORMATS}


class Foreign(Exception):
    """Marks an argument of a kind that Tenon does not have, such as a sparse tensor."""


def _path_of(name):
    return name.replace("::", ".") + ("" if "." in name else ".default")


def operator(name):
    """Returns Tenon's function for a name such as "add.Tensor" or "relu"."""
    return attrgetter(_path_of(name))(tenon.ops)


def torch_operator(name):
    return attrgetter(_path_of(name if "::" in name else f"aten::{name}"))(torch.ops)


class Copier:
    """Copies whole storages into Tenon, so that strides, offsets and aliasing carry over."""

    def __init__(self, device=None):
        self.device = device
        self.storages = {}
        self.tensors = {}

    def __call__(self, value):
        if isinstance(value, torch.Tensor):
            if id(value) not in self.tensors:
                self.tensors[id(value)] = (value, self._tensor(value))
            return self.tensors[id(value)][1]
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        if isinstance(value, torch.device):
            return self.device or str(value)
        if isinstance(value, torch.Generator):
            return tenon.Generator(value.initial_seed())
        if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
            if value not in _CONSTANTS:
                raise Foreign(value)
            return _CONSTANTS[value]
        return value

    def _tensor(self, tensor):
        self([tensor.dtype, tensor.layout])
        if tensor.dim() > 64:
            raise Foreign("more than 64 dimensions")
        if tensor.is_meta:
            raise Foreign("a meta tensor of PyTorch's")
        if tensor.is_neg():
            tensor = tensor.resolve_neg()
        storage = tensor.untyped_storage()
        key = (storage.data_ptr() or id(tensor), tensor.dtype)
        if key not in self.storages:
            flat = torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(storage)
            self.storages[key] = tenon.ops._to_copy.default(
                tenon.from_dlpack(flat), device=self.device
            )
        view = tenon.ops.as_strided.default(
            self.storages[key], tensor.shape, tensor.stride(), tensor.storage_offset()
        )
        return tenon.ops.conj.default(view) if tensor.is_conj() else view


def to_torch(tensor):
    """Returns the tensor on the CPU, so that PyTorch needs no GPU support."""
    return torch.from_dlpack(tenon.ops.to.dtype_layout(tensor, device="cpu"))


def leaves(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def is_inexact(dtype):
    return dtype.is_floating_point or dtype.is_complex


def widened(value):
    """Returns the value with its tensors on the CPU, and its floating parts in float64."""
    if isinstance(value, list | tuple):
        return [widened(item) for item in value]
    if isinstance(value, dict):
        return {key: widened(item) for key, item in value.items()}
    if isinstance(value, torch.Tensor):
        return value.to("cpu", widened(value.dtype), copy=True)
    if isinstance(value, torch.dtype) and is_inexact(value):
        return torch.complex128 if value.is_complex else torch.float64
    return torch.device("cpu") if isinstance(value, torch.device) else value


def computed_in(dtype):
    """Returns the compute dtype of a floating dtype, which a GPU's saved statistics have too."""
    return torch.promote_types(dtype, torch.float32)


def described(value):
    """Returns a short text about the value, for a failure's message."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(described, value))}]"
    if isinstance(value, dict):
        return ", ".join(f"{key}={described(item)}" for key, item in value.items())
    if isinstance(value, torch.Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        return f"{dtype}{list(value.shape)}/{list(value.stride())}"
    return repr(value)
