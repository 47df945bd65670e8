"""Softmax, the norms and the losses."""

from typing import Any

import torch

from .case import Family, Maker, format_name

norms = Family("norms")
losses = Family("losses")

ALL = [True, True, True]


def add_softmax(regime: str, dim: int, *sizes: int) -> None:
    def gradient(t: Maker, name: str) -> tuple[Any, ...]:
        return t(*sizes), t.call(name, t(*sizes), dim, False), dim, t.dtype

    norms("_softmax _log_softmax", lambda t: (t(*sizes), dim, False), regime)
    norms("_softmax_backward_data", lambda t: gradient(t, "_softmax"), regime)
    norms("_log_softmax_backward_data", lambda t: gradient(t, "_log_softmax"), regime)


add_softmax("rows of 1024", 1, 16384, 1024)
add_softmax("rows of 10", 1, 1 << 20, 10)
add_softmax("a vocabulary", 1, 512, 50257)
add_softmax("channels", 1, 16, 21, 256, 256)
norms("softmax.int log_softmax.int _safe_softmax", lambda t: (t(512, 197, 197), -1))


def add_row_norms(rows: int, width: int) -> None:
    regime = f"rows of {width}"

    def layer(t: Maker) -> tuple[Any, ...]:
        return t(rows, width), [width], t.weight(width), t.weight(width), 1e-5

    def layer_gradient(t: Maker) -> tuple[Any, ...]:
        x, shape, weight, bias, _ = arguments = layer(t)
        _, mean, rstd = t.call("native_layer_norm", *arguments)
        return t.like(x), x, shape, mean, rstd, weight, bias, ALL

    def rms(t: Maker) -> tuple[Any, ...]:
        return t(rows, width), [width], t.weight(width), 1e-5

    def rms_gradient(t: Maker) -> tuple[Any, ...]:
        x, shape, weight, _ = arguments = rms(t)
        return t.like(x), x, shape, t.call("_fused_rms_norm", *arguments)[1], weight, [True, True]

    norms("layer_norm native_layer_norm", layer, regime)
    norms("native_layer_norm_backward", layer_gradient, regime)
    norms("rms_norm _fused_rms_norm", rms, regime)
    norms("_fused_rms_norm_backward", rms_gradient, regime, only="cuda")


add_row_norms(16384, 1024)
add_row_norms(1 << 18, 96)
add_row_norms(2048, 8192)


def add_image_norms(channels_last: bool) -> None:
    regime = format_name(channels_last)

    def batch(t: Maker, *rest: Any) -> tuple[Any, ...]:
        values = (t.weight(256).float().abs() + 0.5 for _ in range(4))
        return t.image(64, 256, 32, 32, channels_last=channels_last), *values, *rest, 0.1, 1e-5

    def batch_gradient(t: Maker) -> tuple[Any, ...]:
        x, weight, _, *running = (arguments := batch(t, True))[:5]
        _, mean, rstd = t.call("native_batch_norm", *arguments)
        return t.like(x), x, weight, *running, mean, rstd, True, 1e-5, ALL

    def half_batch(t: Maker) -> tuple[Any, ...]:
        x, *rest = batch(t, True)
        return x.half(), *rest

    def cudnn_gradient(t: Maker) -> tuple[Any, ...]:
        x, weight, _, *running = (arguments := half_batch(t))[:5]
        _, mean, rstd, reserve = t.call("cudnn_batch_norm", *arguments)
        return x, t.like(x), weight, *running, mean, rstd, 1e-5, reserve

    def group(t: Maker) -> tuple[Any, ...]:
        # On a GPU, PyTorch's native operator takes only contiguous images.
        x = t.image(16, 256, 64, 64, channels_last=channels_last and t.device == "cpu")
        return x, t.weight(256), t.weight(256), len(x), 256, 64 * 64, 32, 1e-5

    def group_gradient(t: Maker) -> tuple[Any, ...]:
        x, weight, _, *sizes, _ = arguments = group(t)
        _, mean, rstd = t.call("native_group_norm", *arguments)
        return t.like(x), x, mean, rstd, weight, *sizes, ALL

    def image(t: Maker) -> Any:
        return t.image(16, 256, 64, 64, channels_last=channels_last)

    norms("native_batch_norm _native_batch_norm_legit", lambda t: batch(t, True), regime)
    norms("batch_norm", lambda t: (*batch(t, False), True), regime)
    norms("_native_batch_norm_legit_no_training", batch, regime)
    norms("_batch_norm_with_update", batch, regime)
    norms("_batch_norm_no_update", batch, regime, only="cpu")  # PyTorch has it nowhere else.
    norms("native_batch_norm_backward", batch_gradient, regime)
    norms("cudnn_batch_norm", half_batch, regime, only="cuda")
    norms("cudnn_batch_norm_backward", cudnn_gradient, regime, only="cuda")
    norms("group_norm", lambda t: (image(t), 32, t.weight(256), t.weight(256)), regime)
    norms("native_group_norm", group, regime, only="cpu" * channels_last)
    norms("native_group_norm_backward", group_gradient, regime, only="cpu" * channels_last)
    norms("instance_norm", lambda t: (image(t), *[None] * 4, True, 0.1, 1e-5, True), regime)


add_image_norms(channels_last=False)
add_image_norms(channels_last=True)
norms("normalize", lambda t: (t(16384, 768),), peer=torch.nn.functional.normalize)
norms("_weight_norm", lambda t: (t.matrix(), t(4096, 1)))


def pair(t: Maker) -> tuple[Any, ...]:
    return t.unit(), t.unit()


def scores(t: Maker) -> tuple[Any, ...]:
    return t(16384, 1000), t.integers(1000, 16384), None, 1, -100


def pixel_scores(t: Maker) -> tuple[Any, ...]:
    return t.single(16, 21, 256, 256), t.integers(21, 16, 256, 256), None, 1, -100


def class_gradient(t: Maker, name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    loss, total = t.call(name, *arguments)
    return torch.ones_like(loss), *arguments, total


losses("mse_loss l1_loss smooth_l1_loss huber_loss kl_div binary_cross_entropy", pair)
losses("binary_cross_entropy_with_logits", pair)
losses("soft_margin_loss hinge_embedding_loss", lambda t: (t.matrix(), t.matrix().sign()))
losses("margin_ranking_loss", lambda t: (t.matrix(), t.matrix(), t.matrix().sign()))
losses("poisson_nll_loss", lambda t: (*pair(t), True, False, 1e-8, 1))
losses("cosine_embedding_loss", lambda t: (t(16384, 768), t(16384, 768), t(16384).sign()))
losses("triplet_margin_loss", lambda t: (t(16384, 768), t(16384, 768), t(16384, 768)))
losses("multi_margin_loss", lambda t: (t.single(16384, 1000), t.integers(1000, 16384)))
losses(
    "multilabel_margin_loss multilabel_margin_loss_forward",
    lambda t: (t.single(4096, 100), t.integers(110, 4096, 100).sub(10).clamp(min=-1), 1),
)
losses("mse_loss", lambda t: (*pair(t), 0), "unreduced")
losses("mse_loss_backward", lambda t: (t.weight(), *pair(t), 1))
losses("smooth_l1_loss_backward huber_loss_backward", lambda t: (t.weight(), *pair(t), 1, 0.5))
losses("binary_cross_entropy_backward", lambda t: (t.weight(), *pair(t)))
losses("nll_loss nll_loss_nd nll_loss_forward cross_entropy_loss", scores)
losses("nll_loss2d nll_loss2d_forward cross_entropy_loss", pixel_scores, "pixels")
losses("cross_entropy_loss", lambda t: (*scores(t), 0.1), "smoothed")
losses("nll_loss_backward", lambda t: class_gradient(t, "nll_loss_forward", scores(t)))
losses("nll_loss2d_backward", lambda t: class_gradient(t, "nll_loss2d_forward", pixel_scores(t)))


def speech(t: Maker) -> tuple[Any, ...]:
    log_probs = t.single(64, 200, 64).log_softmax(-1).transpose(0, 1).contiguous()
    return log_probs, t.integers(63, 64, 40) + 1, [200] * t.few(64), [40] * t.few(64)


def speech_gradient(t: Maker) -> tuple[Any, ...]:
    arguments = speech(t)
    return t.single(64), *arguments, *t.call("_ctc_loss", *arguments), 0


def cudnn_speech(t: Maker) -> tuple[Any, ...]:
    log_probs, labels, *lengths = speech(t)
    return log_probs, labels.flatten().int().cpu(), *lengths, 0, True, False


losses("ctc_loss.IntList _ctc_loss", speech)
losses("_ctc_loss_backward", speech_gradient)
losses("_cudnn_ctc_loss", cudnn_speech, only="cuda")
