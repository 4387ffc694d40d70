"""SciPy's BLAS and LAPACK through their C interface.

SciPy's Python wrappers hold the interpreter's lock, so threads cannot overlap in them, and they
copy any block of a larger matrix. These calls do neither.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
import scipy
from scipy.linalg import cython_blas, cython_lapack

# SciPy says from 1.18 on whether this interface has 64-bit integers. Before, it never had.
_WIDE = scipy.show_config("dicts")["Build Dependencies"]["blas"].get("cython blas ilp64")
_Integer = ctypes.c_int64 if _WIDE else ctypes.c_int

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

Argument = str | int | float | np.ndarray


def blas(name: str, *arguments: Argument) -> None:
    """The arguments are in Fortran's order, except that a matrix brings its leading dimension."""
    _routine(name)(*_by_reference(arguments))


def lapack(name: str, *arguments: Argument) -> None:
    """As `blas`. The last argument, `info`, is left out, and a failure raises `LinAlgError`."""
    info = _Integer()
    _routine(name)(*_by_reference(arguments), ctypes.byref(info))
    if info.value:
        raise np.linalg.LinAlgError(f"LAPACK failed on the Gram matrix (info {info.value})")


def product(a: np.ndarray, b: np.ndarray, *, transposed: bool = False) -> np.ndarray:
    """a b, or a^T b, in Fortran order."""
    (rows, inner), b = a.T.shape if transposed else a.shape, np.asfortranarray(b)
    out = np.zeros((rows, b.shape[1]), order="F")
    blas("dgemm", "NT"[transposed], "N", rows, b.shape[1], inner, 1.0, a, b, 0.0, out)
    return out


@cache
def _routine(name: str) -> Callable[..., None]:
    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    return ctypes.CFUNCTYPE(None)(_address_of(capsule, _name_of(capsule)))


def _by_reference(arguments: tuple[Argument, ...]) -> list[object]:
    found: list[object] = []
    for value in arguments:
        if isinstance(value, str):
            found.append(value.encode())
        elif isinstance(value, np.ndarray):
            if value.size and (value.dtype != float or (len(value) > 1 and value.strides[0] != 8)):
                raise TypeError("BLAS needs float64 columns that are contiguous")
            found.append(ctypes.c_void_p(value.ctypes.data))
            if value.ndim == 2:
                found.append(ctypes.byref(_Integer(max(1, len(value), value.strides[1] // 8))))
        elif isinstance(value, float):
            found.append(ctypes.byref(ctypes.c_double(value)))
        else:
            found.append(ctypes.byref(_Integer(value)))
    return found
