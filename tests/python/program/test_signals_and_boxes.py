"""Programs with complex tensors, Fourier transforms, solvers and detection operators."""

import pytest
import tenon
import torch
import torchvision
import transformers
from exported import Function, both_forms, error_of, export, in_pytorch, in_tenon, load, varied

pytestmark = pytest.mark.filterwarnings("ignore")


def rotary(self, x):
    pairs = torch.view_as_complex(self.layer(x).float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * self.turns).flatten(-2).type_as(x)


def spectral(self, x):
    spectrum = torch.fft.rfft(self.layer(x).float())[:, :8] * self.turns.conj() * 0.5j
    return torch.fft.irfft(spectrum + spectrum.abs(), 16), (spectrum @ spectrum.mH).imag


def least_squares(self, x):
    a = self.layer(x).float()
    return torch.linalg.solve(a.T @ a + 4 * torch.eye(16), a.T), torch.linalg.svdvals(a)


@both_forms
@pytest.mark.parametrize("body", [rotary, spectral, least_squares])
def test_layers(device, tmp_path, body, decomposed):
    turns = torch.polar(torch.ones(6, 8), torch.randn(6, 8))
    module, inputs = (
        Function(body, layer=torch.nn.Linear(16, 16), turns=turns),
        (torch.randn(6, 16),),
    )
    path = export(tmp_path, module, inputs, decomposed=decomposed)
    for options, bound in ({}, 1e-5), ({"dtype": tenon.bfloat16}, 3e-2):
        program = load(path, device, **options)
        for given in (varied(inputs, call) for call in range(3)):
            for ours, theirs in zip(
                in_tenon(program, given), in_pytorch(module, given), strict=True
            ):
                assert error_of(ours, theirs) < bound


@both_forms
def test_a_singular_matrix_is_an_error(device, tmp_path, decomposed):
    module = Function(lambda self, x: x.inverse())
    path = export(tmp_path, module, (torch.eye(3),), decomposed=decomposed)
    if decomposed and "_linalg_check_errors" not in str(torch.export.load(path).graph):
        pytest.skip("this release of PyTorch drops the check when it decomposes the model")
    program = load(path, device)
    for _ in range(3):
        assert in_tenon(program, (2 * torch.eye(3),))[0].equal(torch.eye(3) / 2)
    with pytest.raises(tenon.Error, match="singular"):
        program(torch.ones(3, 3))


def test_whisper_from_the_waveform(device, tmp_path):
    name = "openai/whisper-tiny"
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name).eval()
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)

    def encode(self, waveform):
        spectrum = torch.stft(
            waveform, 400, 160, window=torch.hann_window(400), return_complex=True
        )
        levels = (self.filters @ spectrum[..., :-1].abs() ** 2).clamp(min=1e-10).log10()
        return self.encoder((levels.maximum(levels.max() - 8) + 4) / 4).last_hidden_state

    def decode(self, tokens, sound):
        logits = self.model(
            encoder_outputs=(sound,), decoder_input_ids=tokens, use_cache=False
        ).logits
        return logits[:, -1].argmax(-1, keepdim=True)

    time = torch.arange(480000) / 16000
    melody = torch.sin(2 * torch.pi * (220 + 55 * (3 * time).floor().remainder(8)) * time)
    waveform = (0.3 * melody * (time < 6) + 0.003 * torch.randn(480000))[None]
    features = extractor(
        waveform[0].numpy(), sampling_rate=16000, return_tensors="pt"
    ).input_features
    tokens = torch.tensor([[50258, 50259, 50359, 50363]])  # It transcribes English, without times.
    with torch.no_grad():
        expected = transformers.GenerationMixin.generate(
            model,
            features,
            decoder_input_ids=tokens,
            generation_config=transformers.GenerationConfig(max_new_tokens=8, eos_token_id=50257),
            suppress_tokens=[],
            begin_suppress_tokens=[],
        )

    filters = torch.from_numpy(extractor.mel_filters).float().T
    encoder = Function(encode, encoder=model.model.encoder, filters=filters)
    [sound] = in_tenon(load(export(tmp_path, encoder, (waveform,)), device), (waveform,))
    dynamic = {1: torch.export.Dim("length", max=400)}, None
    decoder = load(
        export(tmp_path, Function(decode, model=model), (tokens, sound), dynamic), device
    )
    while tokens.size(1) < expected.size(1):
        tokens = torch.cat([tokens, *in_tenon(decoder, (tokens, sound))], 1)
    assert tokens.size(1) > 5 and tokens.tolist() == expected.tolist()


def batched_nms(boxes, scores, labels, threshold):
    """torchvision's own branches on the number of boxes, which torch.export cannot trace."""
    return torchvision.ops.nms(boxes + 1000 * labels[:, None], scores, threshold)


def test_retinanet_with_its_nms(device, tmp_path, monkeypatch):
    monkeypatch.setattr(torchvision.ops.boxes, "batched_nms", batched_nms)
    detection = torchvision.models.detection
    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18",
        weights=None,
        returned_layers=[2, 3, 4],
        extra_blocks=torchvision.ops.feature_pyramid_network.LastLevelP6P7(256, 256),
    )
    model = detection.RetinaNet(backbone, 3, min_size=128, max_size=128, topk_candidates=200)
    for head in model.head.classification_head, model.head.regression_head:
        for layer in head.modules():  # The usual initial weights would give equal scores.
            if isinstance(layer, torch.nn.Conv2d):
                torch.nn.init.normal_(layer.weight, std=0.015)
    torch.nn.init.constant_(model.head.classification_head.cls_logits.bias, -2)
    module = Function(lambda self, image: self.model([image])[0], model=model)
    program = load(export(tmp_path, module, (torch.rand(3, 128, 128),)), device)
    for _ in range(2):
        image = (torch.rand(3, 128, 128),)
        expected = in_pytorch(module, image)
        assert len(expected[0]) > 10
        torch.testing.assert_close(in_tenon(program, image), expected, atol=1e-2, rtol=1e-3)
