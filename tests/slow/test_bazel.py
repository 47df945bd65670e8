"""The Bazel example, against an installed Tenon.

The test needs no registry. Bazel 7 has the C++ rules built in, so a local module forwards to those,
and empty ones stand for the other modules that Bazel's own tools depend on.
"""

import shutil

import pytest
import torch
from builds import build, from_conda_forge
from commands import ROOT, run

UNUSED = "apple_support buildozer protobuf rules_java rules_license rules_proto rules_python zlib"
RULES = "cc_binary cc_library cc_toolchain cc_toolchain_suite"


def local_modules(folder, installation):
    """Returns the flags that put a local module in the place of each of the registry's."""
    shutil.copytree(installation / "platforms", folder / "platforms")
    names = [*UNUSED.split(), "platforms", "rules_cc"]
    for name in names:
        (folder / name).mkdir(exist_ok=True)
        (folder / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n')
    with (folder / "platforms/MODULE.bazel").open("a") as file:
        file.write(
            'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
        )
    rules = folder / "rules_cc/cc"
    rules.mkdir()
    (rules / "BUILD").touch()
    (rules / "defs.bzl").write_text(
        "".join(f"def {rule}(**given):\n    native.{rule}(**given)\n" for rule in RULES.split())
    )
    return [f"--override_module={name}={folder / name}" for name in names]


@pytest.mark.parametrize("shared", [True, False], ids=["shared", "static"])
def test_the_example_builds_and_runs(shared, tmp_path, monkeypatch):
    tools = from_conda_forge("bazel", "bazel=7")
    folder = build("cpu") if shared else build("static-cpu", "-DBUILD_SHARED_LIBS=OFF")
    run("cmake", "--install", folder, "--prefix", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved")
    workspace = shutil.copytree(ROOT / "examples/bazel", tmp_path / "example")

    module, model = torch.nn.Linear(4, 3), tmp_path / "model.pt2"
    torch.export.save(torch.export.export(module, (torch.randn(2, 4),)), model)

    monkeypatch.setenv("JAVA_HOME", str(tools / "lib/jvm"))
    bazel = ["env", "-C", workspace, tools / "bin/bazel", "--batch", "--nohome_rc"]
    bazel.append(f"--output_base={tmp_path / 'output'}")
    run(*bazel, "version")  # This unpacks Bazel's own files, and links them as `install`.
    flags = local_modules(tmp_path / "modules", tmp_path / "output/install")
    flags += [f"--override_module=tenon={prefix}/share/tenon/bazel", "--noenable_workspace"]
    printed = run(*bazel, "run", *flags, "//:run_on_ones", "--", model)
    assert float(printed) == pytest.approx(module(torch.ones(2, 4)).sum().item(), abs=1e-4)
