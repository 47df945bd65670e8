"""What Tenon knows about the libraries that it shares GPU memory with.

DLPack tells a producer the consumer's stream, and tells the consumer nothing. So Tenon asks PyTorch
and CuPy for their current streams, if the program has loaded them. A stream is given as its handle,
and a device as its index.
"""

import sys
from typing import Any

_NO_ORDERING = -1
_DEFAULT_STREAM = 1


def _torch_stream(device: int) -> int | None:
    # Another thread may be halfway through importing the library.
    if not getattr(sys.modules.get("torch.cuda"), "_initialized", False):
        return None
    # The public function builds an object, which takes as long as a whole operator.
    stream: int = sys.modules["torch"]._C._cuda_getCurrentRawStream(device)
    return stream


def _cupy_stream(device: int) -> int | None:
    current = getattr(sys.modules.get("cupy.cuda"), "get_current_stream", None)
    return None if current is None else int(current(device).ptr)


def current_streams(device: int) -> list[int]:
    """Returns the streams on which the calling thread is queueing the other libraries' work."""
    return [each for each in (_torch_stream(device), _cupy_stream(device)) if each is not None]


def is_never_destroyed(stream: int, device: int) -> bool:
    """Whether this is PyTorch's current stream, and is from its pool rather than external."""
    if stream != _torch_stream(device):
        return False
    # The id of an external stream is its handle.
    return bool(sys.modules["torch"].cuda.current_stream(device).stream_id != stream)


def request(array: Any, stream: int | None) -> Any:
    """Returns a DLPack capsule, which is versioned unless the producer predates versions."""
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return array.__dlpack__(stream=stream)


def request_on_gpu(array: Any, stream: int, device: int) -> tuple[Any, int | None]:
    """Returns a capsule that `stream` may read, and the producer's current stream if known."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if isinstance(array, getattr(cupy, "ndarray", ())):
        return request(array, stream), _cupy_stream(device)
    if torch is None or not isinstance(array, getattr(torch, "Tensor", ())):
        return request(array, stream), None
    theirs = _torch_stream(device)
    if theirs == 0 and stream == _DEFAULT_STREAM:
        stream = _NO_ORDERING  # This spares PyTorch the slow comparison of the two streams.
    if torch.cuda.current_device() == device:
        return request(array, stream), theirs
    # PyTorch exports only from its current device, which it may track apart from CUDA's.
    with torch.cuda.device(device):
        return request(array, stream), theirs
