"""The allocator's setting holds for a whole process, so this runs in one of its own."""

import platform
import subprocess
import sys

import pytest

SCRIPT = """
import psutil
from capelab.models.memory import return_freed_memory, reuse_freed_memory

reuse_freed_memory()
blocks = [b"x" * 10**7 for _ in range(30)]
del blocks
kept = psutil.Process().memory_info().rss
return_freed_memory()
print(kept - psutil.Process().memory_info().rss)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is set")
def test_freed_memory_is_kept_until_it_is_handed_back():
    assert int(subprocess.check_output([sys.executable, "-c", SCRIPT])) > 250 * 10**6
