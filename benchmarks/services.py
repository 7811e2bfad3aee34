"""The commands that talk to a server, a browser or an agent, each of which answers at once from loopback."""

import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import workload
from bridge import HELLO
from commands import SEED
from ours import AGENT_SETS, APPLY, SIZES, Ours
from timing import Sample, medians, print_table, rounds

CATALOGS = {
    "skills": [{"name": f"skill-{n}", "source": "acme/tools", "installs": n} for n in range(20)],
    "servers": [{"server": {"name": f"com.example/server-{n}", "version": "1.0.0"}} for n in range(20)],
}
"""One answer that suits both."""


@contextmanager
def _running(box: Ours, *words: str) -> Iterator[subprocess.Popen[str]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["skillmcp", *words], cwd=box.project, env=box.env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def _since(start: float) -> Sample:
    return Sample(time.perf_counter() - start, 0)


def _ui(box: Ours) -> dict[str, Sample]:
    start = time.perf_counter()
    with _running(box, "ui", "--no-open") as panel:
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor)
        browser.open(panel.stdout.readline()).read()
        return {"`ui`, until its first page": _since(start)}


def _serve(box: Ours) -> dict[str, Sample]:
    start = time.perf_counter()
    with _running(box, "serve") as server:

        def send(**message: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=HELLO)
        server.stdout.readline()
        samples = {"`serve`, until it answers": _since(start)}
        send(method="notifications/initialized")
        for tool, arguments in (("skill_list", {}), ("skill_find", {"query": "skill"})):
            start = time.perf_counter()
            send(id=tool, method="tools/call", params={"name": tool, "arguments": arguments})
            answer = server.stdout.readline()
            samples[f"`serve`'s `{tool}`"] = _since(start)
            assert not json.loads(answer)["result"].get("isError"), answer
        return samples


def _round(box: Ours) -> dict[str, Sample]:
    lines = ("search server", "login remote", "logout remote", "use .")
    samples = {f"`{line.split()[0]}`": box.skillmcp(line) for line in lines}
    box.remove(box.home / ".config/skillmcp/skillmcp.yaml")
    return samples | _ui(box) | _serve(box)


def services(scratch: Path) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support.remote import remote_server
    from support.web import BROWSER, Reply, serving

    columns = {}
    with remote_server() as remote, serving(lambda _: Reply(body=CATALOGS)) as catalogs:
        for (skills, servers), agents in product(SIZES, AGENT_SETS):
            box = Ours(scratch / f"{len(agents)}-{skills}", workload.generate(skills, servers, SEED), agents)
            box.env |= {"BROWSER": BROWSER, "SKILLMCP_SKILLS_URL": catalogs, "SKILLMCP_REGISTRY_URL": catalogs}
            with box.manifest.open("a") as manifest:
                print(f"      remote: {{url: '{remote.url}/oauth/mcp', oauth: on}}", file=manifest)
            box.skillmcp(APPLY)
            title = f"{skills:,} + {servers}, {len(agents)} agents"
            columns[title] = medians([_round(box) for _ in rounds(5, seconds=15)])
    lines = next(iter(columns.values()))
    rows = [[line, *(f"{one[line].seconds * 1000:,.0f}" for one in columns.values())] for line in lines]
    print_table("The commands that talk to others, in ms", ["Command", *columns], rows)
