"""Weights of 2 GB are held once."""

from footprint import export_decoder, footprint


def test_two_gigabytes_of_weights(tmp_path):
    path, weights = export_decoder(tmp_path, width=2048, layers=14)
    found = footprint(path)
    path.unlink()
    assert weights > 2e9
    assert found["peak"] < 1.2 * weights
    assert found["session"] < 0.01 * weights
