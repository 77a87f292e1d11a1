"""Time every row beside its peer, check that they agree, and write the tables of a page."""

import argparse
import re
import sys
import tracemalloc
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from harness import Row, best_time

HEADER = (
    "| Work | Ours | Beside | Its time | Ratio | Agree | Peak MB |\n|---|--:|---|--:|--:|---|--:|"
)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(row: Row) -> tuple[str, bool]:
    """A line of the table, and whether the two answers may be trusted to be the same."""
    if row.warm_up:
        row.warm_up()
    ours, answer = best_time(row.ours, budget=1e-9)
    megabytes = ""
    if not row.once:
        megabytes = f"{peak_megabytes(row.ours):.1f}"
        ours, answer = best_time(row.ours)
    if row.own_clock:
        ours = float(answer) if row.once else sorted(float(row.ours()) for _ in range(3))[1]
    peer, agrees = ["", ""], None
    if row.peer:
        seconds, expected = best_time(row.peer)
        if seconds < 3:  # a quick peer may have spent its only run warming up
            seconds = min(seconds, best_time(row.peer)[0])
        peer = [duration(seconds), times(seconds / ours)]
        agrees = bool(row.agree(answer, expected)) if row.agree else None
    agreement = {True: "yes", False: "**no**", None: ""}[agrees]
    cells = [row.work, duration(ours), row.peer_name, *peer, agreement, megabytes]
    return f"| {' | '.join(cells)} |", agrees is not False


def main() -> None:
    topics = [path.stem[6:] for path in sorted(Path(__file__).parent.glob("bench_*.py"))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topic", nargs="?", choices=topics)
    parser.add_argument("text", nargs="?", default="", help="only the rows that hold this text")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="replace this page's tables")
    options = parser.parse_args()
    if options.write and options.text:
        parser.error("--write needs a whole topic")

    all_agree = True
    print(HEADER)
    for topic in [options.topic] if options.topic else topics:
        lines = [HEADER]
        for row in import_module(f"bench_{topic}").rows():
            if options.text in row.work:
                line, agrees = measure(row)
                print(line, flush=True)
                lines.append(line)
                all_agree &= agrees
        if options.write:
            replace_table(options.write, topic, "\n".join(lines))
    sys.exit(0 if all_agree else "Some answers differ from the peer's.")


def replace_table(page: Path, topic: str, table: str) -> None:
    marker = f"[//]: # (bench_{topic})\n"
    before, _, after = page.read_text(encoding="utf-8").partition(marker)
    after = re.sub(r"\A\n(\|.*\n)+", "", after)
    page.write_text(f"{before}{marker}\n{table}\n{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
