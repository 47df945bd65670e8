"""Weights of 2 GB are held once."""

from builds import build


def test_two_gigabytes_of_weights(tmp_path, monkeypatch):
    module = build("cpu", "-DTENON_BUILD_PYTHON=ON") / "python"
    monkeypatch.syspath_prepend(module)
    monkeypatch.setenv("PYTHONPATH", str(module))
    from footprint import export_decoder, footprint  # It imports the module that was just built.

    path, weights = export_decoder(tmp_path, width=2048, layers=14)
    found = footprint(path)
    path.unlink()
    assert weights > 2e9
    assert found["peak"] < 1.2 * weights
    assert found["session"] < 0.01 * weights
