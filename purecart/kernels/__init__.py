"""Row loops, compiled by numba or interpreted as bounds-checked Python. Private.

This is the only package that imports numba or llvmlite. `jit.py` states the rules that every
kernel follows. Kernels trust their arguments: the layers above validate them.
"""
