"""How inexact a result may be because it is the small difference of large terms."""

import math

import torch
from bridge import computed_in, is_inexact, widened
from comparison import largest_magnitude, magnitudes
from torch.utils._pytree import tree_map_only


def largest_product(given, *names):
    return math.prod(largest_magnitude([given[n]]) for n in names if given.get(n) is not None)


# Moving the arguments does not reveal a constant term, or two terms that move together. This table
# gives the size of those.
HIDDEN_TERMS = {
    # ATen defines these by 1 + erf or 1 + tanh, which cancel for a negative argument.
    "special_ndtr": lambda given: 0.5,
    "gelu": lambda given: magnitudes(given["self"]) / 2,
    "gelu_backward": lambda given: magnitudes(given["grad_output"] * (1 + given["self"] ** 2)),
    # Where one score dominates, these take the logarithm of a sum that was rounded next to 1.
    **dict.fromkeys(
        ["_log_softmax", "log_softmax.int", "logsumexp", "cross_entropy_loss"], lambda given: 1
    ),
    # These oscillate, so they are as exact as their amplitude, even next to a zero.
    **{f"special_bessel_{kind}": lambda given: 1 for kind in ("j0", "j1", "y0", "y1")},
    **{
        f"special_{shifted}chebyshev_polynomial_{kind}": lambda given: 1 + magnitudes(given["n"])
        for shifted in ("", "shifted_")
        for kind in "tuvw"
    },
    # These subtract a weighted mean of the gradient, which one element may dominate.
    "_log_softmax_backward_data": lambda given: magnitudes(given["grad_output"]),
    "native_layer_norm_backward": lambda given: largest_product(
        given, "grad_out", "weight", "rstd"
    ),
}


def rounding_noise(name, compute, given, dtype):
    """Returns four units in the last place of the terms of each element of compute(given).

    The unit is that of the type which `dtype` computes in, so this is far below the dtype's
    tolerance unless the result is about twenty times smaller than its terms.
    """
    terms = measured_terms(compute, given)
    if hidden_terms := HIDDEN_TERMS.get(name.rstrip("_")):
        terms = terms + hidden_terms(widened(given))
    return 4 * torch.finfo(computed_in(dtype)).eps * terms


def measured_terms(compute, given):
    """Moves each floating element by a tiny random share of itself, and watches the result.

    The sum of x and -x is 0, but it moves by that share of x, which is the size of its terms.
    """
    step, generator = 2.0**-30, torch.Generator()

    def moved(distance, seed):
        def move(tensor):
            if not is_inexact(tensor.dtype):
                return tensor
            direction = torch.randn(tensor.shape, generator=generator, dtype=tensor.dtype)
            return tensor.mul_(1 + distance * direction)

        generator.manual_seed(seed)
        return compute(tree_map_only(torch.Tensor, move, widened(given)))

    exact = compute(widened(given))
    largest = torch.zeros(exact.shape, dtype=torch.float64)
    for seed in range(6):
        up, down = (magnitudes(moved(distance, seed) - exact) for distance in (step, -step))
        # A jump, as that of floor at an integer, shows on one side only, and is no cancellation.
        largest = largest.maximum(torch.minimum(up, down))
    return largest / step
