"""Time every row beside its peer: ``python benchmarks/run.py [MODULE [TEXT IN THE ROW]]``."""

import sys
from importlib import import_module

from harness import best_time

for row in import_module(f"bench_{sys.argv[1]}").rows():
    if sys.argv[2:] and sys.argv[2] not in row.work:
        continue
    row.ours()
    ours, answer = best_time(row.ours)
    peer, expected = best_time(row.peer) if row.peer else (float("nan"), None)
    agrees = row.agree(answer, expected) if row.agree else None
    print(f"{row.work}: {ours:.4g} s, {row.peer_name} {peer:.4g} s, {peer / ours:.3g}x", end=" ")
    print(f"(target {row.speedup}), agree: {agrees}", flush=True)
