"""Building the examples as a user would, and loading their comparisons with PyTorch."""

import importlib.util
import shutil
import sys

from commands import ROOT, run


def build_example(name, prefix, folder):
    source = shutil.copytree(ROOT / "examples" / name, folder / "src")
    options = f"-DCMAKE_PREFIX_PATH={prefix}", f"-DPython_EXECUTABLE={sys.executable}"
    run("cmake", "-S", source, "-B", folder / "build", "-GNinja", *options)
    run("cmake", "--build", folder / "build")
    return folder / "build" / name


def load_comparison(name):
    spec = importlib.util.spec_from_file_location(name, ROOT / "examples" / name / "compare.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
