"""Times `report` and its page, on a simulated year of 500 series and on ten times the runs."""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from command_cost import cost_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from browser import start_chromium, wait_for_view

TARGET_SIZE = (500, 365)
TARGETS = {"report_s": 5, "page_mb": 15, "open_s": 2}
TRIALS = 3

# The clock stops once the browser has painted the view.
PAINTED_AT = "requestAnimationFrame(() => setTimeout(arguments[0], 0, performance.now() / 1000))"


def open_page(driver: Any, page: Path) -> tuple[float, float]:
    """Seconds to the first screen, and from there to a series."""
    driver.get("about:blank")
    driver.get(page.as_uri())
    wait_for_view(driver)
    opened = driver.execute_async_script(PAINTED_AT)
    clicked = driver.execute_script(
        "document.querySelector('tbody a').click(); return performance.now() / 1000"
    )
    wait_for_view(driver)
    return opened, driver.execute_async_script(PAINTED_AT) - clicked


def measure(harness: Path, tree: Path) -> dict[str, float]:
    reports = [cost_of(harness, "report", "--log-dir", tree) for _ in range(TRIALS)]
    page = tree / "report.html"
    with start_chromium(shutil.which("chromium"), shutil.which("chromedriver")) as driver:
        openings = [open_page(driver, page) for _ in range(TRIALS)]
    return {
        "report_s": statistics.median(cost.seconds for cost in reports),
        "memory_mb": max(cost.peak_bytes for cost in reports) / 1e6,
        "page_mb": page.stat().st_size / 1e6,
        "open_s": statistics.median(first for first, _ in openings),
        "series_s": statistics.median(series for _, series in openings),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harness", type=Path)
    parser.add_argument("generator", type=Path)
    parser.add_argument("--sizes", nargs="+", default=["500x365", "500x3650"], metavar="SERIESxNIGHTS")
    parser.add_argument("--keep", type=Path, help="keep the histories in this folder, and use them again")
    args = parser.parse_args()

    missed = []
    print(
        "| series × nights | `report` | its memory | page | first screen | a series |\n" + "| --- " * 6 + "|"
    )
    for size in args.sizes:
        series, nights = map(int, size.split("x"))
        with tempfile.TemporaryDirectory() as scratch:
            tree = (args.keep or Path(scratch)).resolve() / size
            for first_night in [] if tree.exists() else range(0, nights, 365):
                cost_of(args.generator, tree, str(series), str(nights), str(first_night))
            found = measure(args.harness, tree)
        row = "{report_s:.2f} s | {memory_mb:.0f} MB | {page_mb:.1f} MB | {open_s:.2f} s | {series_s:.2f} s"
        print(f"| {series:,} × {nights:,} | {row.format(**found)} |", flush=True)
        if (series, nights) == TARGET_SIZE:
            missed = [f"{name} is over {most}" for name, most in TARGETS.items() if found[name] > most]
    for line in missed:
        print(f"target missed: {line}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
