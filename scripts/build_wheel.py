"""Builds a wheel that holds its libraries. Start it through scripts/build-wheel."""

import argparse
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import lief

ROOT = Path(__file__).resolve().parents[1]
ONEDNN = "3.13"
HEADER_PACKAGES = ("libcli11-dev", "nlohmann-json3-dev")
NVIDIA_LIBRARIES = ("libcudart", "libnvrtc", "libcublasLt", "libcudnn")


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def fetch_onednn() -> Path | None:
    """Returns the folder of conda-forge's oneDNN, or None if the system has oneDNN 3."""
    if not output_of("dpkg-query", "-W", "-f", "${Version}", "libdnnl-dev").startswith("2."):
        return None
    folder = ROOT / f"build/onednn-{ONEDNN}"
    notice = folder / "share/doc/dnnl/CHANGES"
    if notice.exists():
        return folder
    if shutil.which("micromamba") is None:
        sys.exit("The system's oneDNN is older than 3. Install micromamba, which fetches that.")
    package = f"onednn={ONEDNN}=omp*"
    run("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "--no-deps", package)
    accept_older_libstdcxx((folder / "lib/libdnnl.so").resolve())
    notice.write_text("This copy calls std::terminate in place of __cxa_call_terminate.\n")
    return folder


def accept_older_libstdcxx(library: Path) -> None:
    """Replaces the one call that needs GCC 14's libstdc++ by what older compilers emit for it."""
    binary = lief.parse(library)
    symbol = binary.get_dynamic_symbol("__cxa_call_terminate")
    symbol.name = "_ZSt9terminatev"
    symbol.symbol_version.as_global()
    binary.find_version_requirement("libstdc++.so.6").remove_aux_requirement("CXXABI_1.3.15")
    library.unlink()  # It is a hard link into micromamba's cache.
    binary.write(str(library))


def compile_wheel(variant: str, onednn: Path | None, folder: Path) -> Path:
    switch = "ON" if variant == "cuda" else "OFF"
    options = {"TENON_USE_CUDA": switch, "TENON_USE_CUDNN": switch, "TENON_USE_ONEDNN": "ON"}
    if onednn is not None:
        options["ONEDNN_ROOT"] = str(onednn)
    settings = [f"-Ccmake.define.{name}={value}" for name, value in options.items()]
    os.environ.setdefault("CXX", "c++")  # The presets use this name, so ccache serves both.
    run(
        "pip",
        "wheel",
        "--no-deps",
        "-w",
        folder,
        f"-Cbuild-dir=build/wheel-{variant}",
        *settings,
        ROOT,
    )
    return next(folder.glob("*.whl"))


def bundle_libraries(wheel: Path, folder: Path) -> Path:
    """Returns the unpacked wheel, with all that it links except NVIDIA's libraries."""
    excluded = [f"--exclude={name}.so.*" for name in (*NVIDIA_LIBRARIES, "libgomp")]
    run("auditwheel", "repair", *excluded, "-w", folder / "repaired", wheel)
    run("wheel", "unpack", "-d", folder / "unpacked", next((folder / "repaired").iterdir()))
    tree = next((folder / "unpacked").iterdir())
    # auditwheel would rename libgomp. Under its own name, PyTorch and Tenon share one thread pool.
    shutil.copy(output_of("c++", "-print-file-name=libgomp.so.1"), tree / "tenon.libs")
    return tree


def package_of(bundled: Path) -> str:
    """Returns the Debian package of a library, whose name may have auditwheel's hash in it."""
    name = re.sub(r"-[0-9a-f]{8}\.", ".", bundled.name)
    return output_of("dpkg-query", "--search", f"*/{name}").partition(":")[0]


def add_licences(tree: Path, metadata: Path, onednn: Path | None) -> None:
    libraries = (tree / "tenon.libs").iterdir()
    packages = [package_of(path) for path in libraries if not (onednn and "libdnnl" in path.name)]
    folder = metadata / "licenses"
    folder.mkdir(exist_ok=True)
    for package in {*packages, *HEADER_PACKAGES}:
        text = Path("/usr/share/doc", package, "copyright").read_bytes()
        (folder / package).write_bytes(text)
        # Debian's notices refer to shared files for the longer licences.
        for name in re.findall(rb"/usr/share/common-licenses/[\w.-]*\w", text):
            shutil.copy(name.decode(), folder)
    if onednn is not None:
        shutil.copytree(onednn / "share/doc/dnnl", folder / "onednn")
    files = {file.name: file for file in importlib.metadata.files("nanobind") or ()}
    (folder / "nanobind").write_text(files["LICENSE"].read_text())
    (folder / "robin_map").write_text(files["robin_map.h"].read_text().partition("#ifndef")[0])


def depend_on_nvidia(tree: Path, metadata: Path) -> None:
    """Requires NVIDIA's wheels, no older than the headers, and finds the libraries in them."""
    info = json.loads(output_of(tree / "tenon/bin/tenon", "info", "--json"))
    cuda, cudnn = (".".join(info[name].split(".")[:2]) for name in ("cuda", "cudnn"))
    major = cuda.partition(".")[0]
    required = f"""Requires-Dist: cuda-toolkit[cublas,cudart,cufft,cusolver,nvrtc]~={cuda}
Requires-Dist: nvidia-cudnn-cu{major}~={cudnn}
"""
    fields, _, description = (metadata / "METADATA").read_text().partition("\n\n")
    (metadata / "METADATA").write_text(f"{fields}\n{required}\n{description}")
    # CUDA 13's wheels share a folder, and CUDA 12's have one each.
    names = (f"cu{major}", "cudnn", "cuda_runtime", "cuda_nvrtc", "cublas", "cufft", "cusolver")
    folders = ":".join(f"$ORIGIN/../../nvidia/{name}/lib" for name in names)
    run("patchelf", "--add-rpath", folders, next(tree.glob("tenon/lib/libtenon.so.*")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/build-wheel", description=__doc__)
    parser.add_argument("variant", choices=["cpu", "cuda"])
    variant = parser.parse_args().variant
    onednn = fetch_onednn()
    if onednn is not None:  # CMake leaves a folder within the checkout out of the run path.
        os.environ["AUDITWHEEL_LD_LIBRARY_PATH"] = str(onednn / "lib")
    destination = ROOT / "build/dist" / variant
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tree = bundle_libraries(compile_wheel(variant, onednn, folder), folder)
        metadata = next(tree.glob("*.dist-info"))
        add_licences(tree, metadata, onednn)
        if variant == "cuda":
            depend_on_nvidia(tree, metadata)
        destination.mkdir(parents=True, exist_ok=True)
        run("wheel", "pack", "-d", destination, tree)


if __name__ == "__main__":
    main()
