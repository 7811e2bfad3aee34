"""Times the panel in Chromium, on a large manifest. Run it through `make bench-panel`."""

import argparse
import os
import statistics
import tempfile

import yaml
from ours import AGENT_SETS
from support.home import Home
from support.panel import chromium, ui_command
from timing import print_table
from workload import generate, layout_plain, write_files

UNTIL_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
FIRST_SCREEN = f"async () => (await {UNTIL_PAINTED}, performance.now())"
SEARCH = f"""async (words) => {{
  const box = document.querySelector('#q'), start = performance.now()
  const replaced = new Promise((done) => new MutationObserver(done).observe(document.querySelector('main'), {{ childList: true }}))
  box.value = words
  box.dispatchEvent(new Event('input', {{ bubbles: true }}))
  await replaced
  await {UNTIL_PAINTED}
  return performance.now() - start
}}"""
CLICK = "(button) => { const now = Date.now(); button.click(); return now }"
SHOWN = "(count) => document.querySelectorAll('li.row.off').length === count && Date.now()"


def large_home(folder, skills, servers, agents):
    home, work = Home(folder), generate(skills, servers)
    write_files(home / "dotfiles", layout_plain(work, agents))
    mcp = {server.name: server.fields() for server in work.servers}
    manifest = {"version": 1, "agents": agents, "sources": {"mine": "./skills"}, "skills": {"mine/*": True}, "mcp": mcp}
    home.manifest(yaml.safe_dump(manifest, sort_keys=False))
    home.env["BENCH_TOKEN"] = "value"
    home.ok("apply", "--yes")
    return home


def first_screen(browser, address):
    """From the start of the navigation until the list is painted, in a browser context that has nothing cached."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        taken = page.evaluate(FIRST_SCREEN)
        assert page.locator("li.row").count()
        return taken


def screen(page, address):
    """From the start of the navigation until the screen is painted."""
    assert page.goto(address).ok
    return page.evaluate(FIRST_SCREEN)


def search(page, number):
    """From the input event until the new list is painted."""
    return page.evaluate(SEARCH, ["review", "schema migration", "release-0", "skills/check", "user"][number % 5])


def switch(page, home, number):
    """From the click until the ledger, which an apply writes last, is in place. Then until the switch shows it."""
    button = page.locator("li.row .switch").nth(number)
    clicked = button.evaluate(CLICK)
    shown = page.wait_for_function(SHOWN, arg=number + 1).json_value() - clicked
    written = max(path.stat().st_ctime for path in (home / ".local/state/skillmcp").glob("*.json"))
    return written * 1000 - clicked, shown


def measure(options, agents):
    """By action, the milliseconds of each run."""
    runs, times = range(options.runs), {}
    with tempfile.TemporaryDirectory() as folder:
        home = large_home(folder, options.skills, options.servers, list(agents))
        with ui_command(home, "--no-open") as address, chromium() as browser:
            times["first screen"] = [first_screen(browser, address) for _ in runs]
            page, top = browser.new_page(), address.partition("?")[0]
            page.goto(address)
            times["search"] = [search(page, number) for number in runs]
            for tab in ("skills", "servers"):
                page.goto(top + tab)
                each = [switch(page, home, number) for number in runs]
                times[f"switch of {tab}, on disk"], times[f"switch of {tab}, shown"] = zip(*each, strict=True)
            for tab in ("servers", "changes", "cost"):
                times[f"screen of {tab}"] = [screen(page, top + tab) for _ in runs]
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=1000)
    parser.add_argument("--servers", type=int, default=200)
    parser.add_argument("--agents", nargs="+", help="by default, first two and then all")
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    for agents in [options.agents] if options.agents else AGENT_SETS:
        rows = [
            [action, *(f"{ms:,.0f}" for ms in (each[0], statistics.median(each), max(each)))]
            for action, each in measure(options, agents).items()
        ]
        title = f"{', '.join(agents)}, at a load average of {os.getloadavg()[0]:.1f}"
        print_table(title, ["ms", "first", "median", "slowest"], rows)


if __name__ == "__main__":
    main()
