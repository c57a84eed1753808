"""List the stored results, with the commits that made them: `python -m benchmarks`."""

from collections import Counter

from benchmarks.cells import RESULTS, is_stale, stored_rows

for path in sorted(RESULTS.glob("*.jsonl")):
    counts = Counter((row["commit"], row["date"]) for row in stored_rows(path))
    for (commit, day), count in counts.items():
        state = "stale: the source has changed since" if is_stale(commit) else "current"
        print(f"{path.stem:26} {count:3} cells  {commit}  {day}  {state}")
