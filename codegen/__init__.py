"""Turns native_functions.yaml and the kernel sources into C++."""
