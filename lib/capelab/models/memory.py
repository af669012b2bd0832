"""When the memory allocator keeps freed memory, for speed on a CPU, and when it gives it back."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def reuse_freed_memory() -> None:
    """Have glibc keep freed tensors' memory for the next ones. Also look for garbage less often.

    By default glibc hands every large block back to the system, which must then zero it again, page by page. The
    setting holds for the whole process, so only the notebooks and the command line make it.
    """
    gc.set_threshold(50_000)  # importing the model libraries makes millions of objects, and none is garbage
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**28)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def return_freed_memory() -> None:
    """Hand back what earlier models left behind. CTranslate2's threads have their own heaps, and cannot reuse it."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
