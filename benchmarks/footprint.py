"""Wall time and peak memory of a command with all its workers: ``footprint.py make test``.

Memory is the sum of proportional set sizes, so shared libraries count once. Linux only.
"""

import sys
import time
from contextlib import suppress

import psutil

start, peak = time.perf_counter(), 0
process = psutil.Popen(sys.argv[1:])
while process.poll() is None:
    with suppress(psutil.Error):  # a worker may end while it is being read
        family = [process, *process.children(recursive=True)]
        peak = max(peak, sum(member.memory_full_info().pss for member in family))
    time.sleep(0.5)
print(f"{time.perf_counter() - start:.0f} s, peak {peak / 1e6:,.0f} MB")
sys.exit(process.returncode)
