"""Measure `tenon view` and its page in headless Chromium, on a large replayed cluster."""

import argparse
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from bench import scale_fleet
from bench.scale_fleet import Fleet, Stamps, render
from bench.scale_replay import Replay
from tools.browser import chromium, save_page
from tools.demo import ROOT, running_view
from tools.localcluster import eventually, run_main
from tools.localcluster.processes import Scratch

TARGET_MS = 1000
ACTIONS = {
    "Sort": ("order", "emptiest"),
    "First search": ("search", "team-17/"),
    "Next search": ("search", "us-west-2a"),
    "Clear the search": ("search", ""),
    "Show the table": ("layout", "table"),
    "Show the map": ("layout", "map"),
}
# Until the browser has drawn the result.
TIMED_CHOICE = """
    const [id, value, done] = arguments, started = performance.now();
    const field = document.getElementById(id);
    field.value = value;
    field.dispatchEvent(new Event(id === "search" ? "input" : "change"));
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
"""


def pending_count(browser: Any) -> str:
    return str(
        browser.execute_script("return document.querySelector('[href$=pending] span').textContent")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--screenshot", type=Path, help="where to write a PNG of the page")
    parser.add_argument("--tenon", type=Path, default=ROOT / "build" / "tenon")
    args = parser.parse_args()
    fleet = Fleet(args.nodes, Stamps("ami-1", {pool: {} for pool in scale_fleet.POOLS}))
    fleet.items += map(render, scale_fleet.pools_and_class())
    with (
        closing(Scratch()) as scratch,
        closing(Replay(fleet.items, scratch.path)) as replay,
        running_view(args.tenon, replay.kubeconfig) as (view, url),
        chromium() as browser,
    ):
        print(f"CPU until it serves: {view.cpu_seconds():.1f} s")
        started = time.monotonic()
        browser.get(url)
        print(f"Load the page: {time.monotonic() - started:.1f} s")
        times = {
            name: browser.execute_async_script(TIMED_CHOICE, *how) for name, how in ACTIONS.items()
        }
        for name, milliseconds in times.items():
            print(f"{name}: {milliseconds:.0f} ms")
        started = time.monotonic()
        replay.store.put(fleet.burst()[0])
        eventually(lambda: pending_count(browser) == "1", "a new pod to show")
        print(f"A new pod shows after: {time.monotonic() - started:.1f} s")
        print(f"Peak RSS: {view.peak_rss_mib():.0f} MiB")
        for pod in fleet.spare:
            replay.store.remove("pods", (pod.namespace, pod.name))
        left = f"{args.nodes * scale_fleet.PODS_PER_NODE - len(fleet.spare):,} pods"
        eventually(lambda: left in browser.find_element("id", "summary").text, "the scale-in")
        if "saves" not in browser.find_element("id", "summary").text:
            raise SystemExit("no move is planned, though a third of the workloads have gone")
        if args.screenshot:
            save_page(browser, args.screenshot)
    if max(times.values()) > TARGET_MS:
        raise SystemExit(f"the page took over {TARGET_MS} ms to answer")


if __name__ == "__main__":
    run_main(main)
