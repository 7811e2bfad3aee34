"""`check` and `check --live`, against real processes and real HTTP on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.dsh_probe import Probe
from support.home import ECHO
from support.needs import needs, require
from support.web import Reply, serving

SDK = str(Path(ECHO).with_name("sdk_mcp.py"))
THEN_ECHO = f'exec "{sys.executable}" -S "{ECHO}"'
CLOSED = "http://127.0.0.1:9/mcp"
on_linux = needs("/proc")


def shell(script, **keys):
    require("a POSIX shell")
    return {"command": "sh", "args": ["-c", script], **keys}


def declare(home, agents=("dsh",), **servers):
    home.manifest(json.dumps({"agents": agents, "mcp": servers}))


def check(home, *arguments):
    """The results by name. The exit status must agree with them."""
    result = home.run("check", "--format", "json", *arguments)
    assert result.out, result.err
    results = result.json["results"]
    assert result.status == any(one["status"] == "broken" for one in results)
    return {one["name"]: one for one in results}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def pids(home):
    return (home / "pids").read_text().split() if (home / "pids").exists() else []


@pytest.fixture(scope="module")
def sdk_url():
    with subprocess.Popen([sys.executable, SDK, "http"], stdout=subprocess.PIPE, text=True) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
        server.kill()


def test_without_live_nothing_is_started(home):
    declare(home, fine=shell("touch started"), gone={"command": "no-such-program"}, lost=shell("", cwd="/no/such"))
    home.apply()
    results = check(home)
    assert results["fine"]["status"] == "ok"
    assert "no-such-program is not found" in results["gone"]["message"]
    assert "/no/such does not exist" in results["lost"]["message"]
    assert not (home / "started").exists()


def test_the_text_names_what_is_broken_and_counts_the_rest(home):
    home.skill(".dsh/skills/fine")
    declare(home, echo=shell(THEN_ECHO), dies=shell("echo 'no database' >&2; exit 3"))
    home.apply()
    assert home.run("check", "--live", "--timeout", "60")[:2] == (
        1,
        "broken  mcp dies: it exited before it answered\n"
        "          no database\n"
        "ok      mcp echo: 2 tools\n"
        "          tools: echo, inspect\n"
        "Checked 1 skill and 2 servers: 1 broken.\n",
    )


def test_an_unset_variable_is_named_and_dshs_env_file_counts(home):
    declare(home, x=shell(THEN_ECHO, env={"A": "${NEEDED}", "B": "${SPARE:-b}"}))
    assert check(home)["x"]["message"].startswith("NEEDED is not set. Export it")
    home.write(".dsh/.env", "NEEDED=1\n")
    assert check(home)["x"]["message"] == "command found (not applied yet)"


def test_colliding_names_and_skills_that_dsh_drops_are_broken(home):
    row = "- insert: [{id: %s, name: '@deepseek-ai/dsh-mcp-client', config: {serverName: x, transport: stdio, command: sh}}]\n"
    home.write(".dsh/cordis.patch.yml", row % "a" + row % "b")
    home.write(".dsh/skills/bad/SKILL.md", "---\nname: bad\ndescription: Use when: x\n---\n")
    home.manifest("version: 1\n")
    results = check(home)
    assert "another row has its name" in results["x"]["message"]
    assert "SKILL.md:3" in results["bad"]["message"]


@pytest.mark.parametrize("applied", [False, True])
def test_a_server_that_is_off_is_checked_only_by_name(home, applied):
    declare(home, idle={"command": "no-such-program", "enabled": False})
    if applied:
        home.apply()
    assert check(home) == {}
    assert check(home, "idle")["idle"]["status"] == "broken"
    assert "Did you mean idle?" in home.fails("check", "idel")


def test_servers_on_the_sdk_list_their_tools(home, sdk_url):
    declare(home, local={"command": sys.executable, "args": [SDK]}, remote={"url": sdk_url})
    assert check(home)["remote"]["status"] == "ok"
    results = check(home, "--live", "--timeout", "90")
    assert results["local"]["tools"] == results["remote"]["tools"] == ["add", "greet"]


@needs("a POSIX shell")
def test_a_server_that_refuses_the_older_handshake_is_asked_the_newer_way(home):
    refusal = """import json, sys
print(json.dumps({"jsonrpc": "2.0", "id": json.loads(input())["id"], "error": {"code": -32601, "message": "no"}}))"""
    script = f"""read -r first
case $first in
  *'"initialize"'*) echo "$first" | "$0" -S -c "$1"; cat >/dev/null ;;
  *) (echo "$first"; cat) | "$0" "{SDK}" ;;
esac"""
    declare(home, x={"command": "sh", "args": ["-c", script, sys.executable, refusal]})
    assert check(home, "--live", "--timeout", "90")["x"].get("tools") == ["add", "greet"]


def test_an_address_that_redirects_to_the_server_works(home, sdk_url):
    declare(home, x={"url": sdk_url + "/"})
    assert check(home, "--live", "--timeout", "60")["x"].get("tools") == ["add", "greet"]


@pytest.mark.parametrize("live", [[], ["--live"]], ids=["static", "live"])
def test_addresses_that_refuse_say_why(home, live):
    with serving(lambda request: Reply(int(request.path[1:]))) as url:
        declare(home, closed={"url": CLOSED}, **{f"s{n}": {"url": f"{url}/{n}"} for n in (401, 403, 404, 500)})
        messages = {name: one["message"] for name, one in check(home, *live).items() if one["status"] == "broken"}
    assert messages.pop("closed").startswith("cannot connect")
    assert {name: message.removesuffix(" (not applied yet)") for name, message in messages.items()} == {
        "s401": "needs authorization (HTTP 401)",
        "s403": "needs authorization (HTTP 403)",
        "s404": "the address answers HTTP 404",
        "s500": "the address answers HTTP 500",
    }


@pytest.mark.parametrize("live", [[], ["--live"]], ids=["static", "live"])
def test_an_address_that_hangs_times_out(home, live):
    with serving(lambda _: None) as url:
        declare(home, x={"url": url})
        assert check(home, "--timeout", "0.5", *live)["x"]["message"].startswith("no answer in 0.5 s")


@pytest.mark.parametrize(("get", "post", "status"), [(404, 200, "ok"), (405, 400, "ok"), (405, 401, "broken")])
def test_a_server_with_no_route_for_get_is_judged_by_post(home, get, post, status):
    with serving(lambda request: Reply(get if request.method == "GET" else post)) as url:
        declare(home, x={"url": url})
        assert check(home)["x"]["status"] == status


def test_a_web_page_is_not_a_server_and_gets_the_resolved_headers(home):
    seen = []
    home.env["T"] = "canary"
    with serving(lambda request: seen.append(request) or Reply(200, b"<p>", {"Content-Type": "text/html"})) as url:
        declare(home, x={"url": url, "headers": {"Authorization": "Bearer ${T}"}})
        assert check(home, "--live")["x"]["message"].startswith("the address answers with a web page")
    assert {request.headers["Authorization"] for request in seen} == {"Bearer canary"}


def test_noise_on_stdout_is_tolerated_and_a_bad_program_is_reported(home):
    home.write("dotfiles/not-a-program", b"\0\1").chmod(0o755)
    declare(home, noisy=shell(f"echo 'Starting...'; echo '{{}}'; {THEN_ECHO}"), bad={"command": "./not-a-program"})
    results = check(home, "--live", "--timeout", "60")
    assert results["noisy"]["tools"] == ["echo", "inspect"]
    assert "Exec format error" in results["bad"]["message"]


FAMILY = """
sleep 600 & echo $! >> pids
(trap '' TERM; exec sleep 600) & echo $! >> pids
setsid sleep 600 & echo $! >> pids
echo $$ >> pids
"""


@on_linux
@pytest.mark.parametrize(
    ("last", "seconds", "message"),
    [(THEN_ECHO, 60, "2 tools"), ("exit 1", 60, "it exited"), ("trap '' TERM; exec sleep 600", 2, "no answer in 2 s")],
    ids=["answers", "exits", "hangs"],
)
def test_no_process_or_grandchild_is_left(home, last, seconds, message):
    declare(home, x=shell(FAMILY + last))
    assert check(home, "--live", "--timeout", seconds)["x"]["message"].startswith(message)
    assert len(pids(home)) == 4
    eventually(lambda: not any(map(running, pids(home))))


@on_linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["interrupt", "terminate"])
def test_no_process_is_left_when_the_check_is_stopped(home, number):
    declare(home, x=shell(FAMILY + "exec sleep 600"))
    with home.spawn("check", "--live", "--timeout", "300") as process:
        eventually(lambda: len(pids(home)) == 4)
        process.send_signal(number)
        assert process.communicate(timeout=60)[1].strip() == "Cancelled."
    eventually(lambda: not any(map(running, pids(home))))


def test_ten_slow_servers_run_side_by_side(home):
    (home / "arrived").mkdir()
    barrier = "touch arrived/$$; until [ $(ls arrived | wc -l) -ge 10 ]; do sleep 0.2; done; "
    declare(home, **{f"s{n}": shell(barrier + THEN_ECHO) for n in range(10)})
    assert [one["status"] for one in check(home, "--live", "--timeout", "60").values()] == ["ok"] * 10


def test_two_agents_copies_of_one_server_take_turns(home):
    exclusive = f'mkdir held || exit 1; "{sys.executable}" -S "{ECHO}"; rmdir held'
    declare(home, agents=["dsh", "claude"], x=shell(exclusive))
    results = home.ok("check", "--live", "--timeout", "60", "--format", "json").json["results"]
    assert [one["agent"] for one in results] == ["dsh", "claude"]


def test_a_server_gets_the_environment_that_dsh_gives_it(home):
    home.env |= {"PLAIN": "1", "MY_TOKEN": "2", "Some_Key": "3", "DSH_THING": "4", "PASSED_SECRET": "5"}
    home.write(".dsh/.env", "FROM_FILE=6\nFILE_PASSWORD=7\n")
    names = ["PLAIN", "MY_TOKEN", "Some_Key", "DSH_THING", "PASSED_SECRET", "FROM_FILE", "FILE_PASSWORD", "OWN"]
    env = {"PASSED_SECRET": "${PASSED_SECRET}", "OWN": "${FILE_PASSWORD}"}
    declare(home, x=shell(f"env > env.txt; {THEN_ECHO}", env=env))
    home.apply()
    home.ok("check", "--live", "--timeout", "60")
    checked = dict(line.partition("=")[::2] for line in home.read("env.txt").splitlines())
    with Probe(home, "headless") as probe:
        probe.wait_for(lambda report: report["mcp_tools"])
        real = probe.inspect("x", *names)["env"]
    assert {name: checked.get(name) for name in names} == real
    assert (real["MY_TOKEN"], real["OWN"]) == (None, "7")


def test_a_server_starts_in_the_project_that_was_named(home):
    (home / "api").mkdir()
    declare(home, x=shell("touch here"))
    check(home, "--live", "--project", "api")
    assert (home / "api/here").exists()


@pytest.mark.parametrize("format", ["text", "json"])
def test_what_a_server_prints_is_masked_and_stays_text(home, format):
    pem = "\n".join(["-----BEGIN PRIVATE KEY-----", *(f"canary{n}" for n in range(40))])
    home.env |= {"A": "canary a/b", "PEM": pem, "DB": "postgres://me:canary@db/x"}
    script = r"""(echo "$P"; echo "got $A, $B, $1, $DB"; echo canary%20a%2Fb; printf 'real \033[2Jcause\n') >&2"""
    server = shell(script, env={"A": "${A}", "P": "${PEM}", "B": "canary-literal-9"})
    server["args"] += ["--password", "canary-argument"]
    declare(home, x=server)
    result = home.run("check", "--live", "--format", format)
    assert "canary" not in result.text
    assert "\x1b" not in result.text
    assert "got ***, ***, ***, postgres://me:***@db/x" in result.out
    assert "2Jcause" in result.out


def docker(home, listing):
    require("a POSIX shell")
    script = f'#!/bin/sh\necho "$*" >> docker.log\nif [ "$2" = profile ]; then\n{listing}\nelse {THEN_ECHO}; fi\n'
    home.write("bin/docker", script).chmod(0o755)
    home.env["PATH"] = f"{home / 'bin'}{os.pathsep}{home.env['PATH']}"


def gateway(*flags):
    return {"command": "docker", "args": ["mcp", "gateway", "run", *flags]}


def test_a_docker_gateway_lists_its_children(home):
    child = {"type": "image", "config": {"key": "canary"}, "snapshot": {"server": {"name": "fetch"}}}
    docker(home, f"echo '{json.dumps([{'id': 'dev', 'servers': [child, {'type': 'image', 'image': 'mcp/time'}]}])}'")
    declare(home, a=gateway("--profile=dev"), b=gateway("--servers", "x,y", "--servers=z"), c=gateway())
    assert check(home)["b"]["children"] == ["x", "y", "z"]
    assert not (home / "docker.log").exists()
    results = check(home, "--live", "--timeout", "60")
    assert [results[name]["children"] for name in "ab"] == [["fetch", "mcp/time"], ["x", "y", "z"]]
    assert "canary" not in json.dumps(results)
    assert sorted(line for line in home.read("docker.log").splitlines() if " ls " in line) == [
        f"mcp profile server ls --filter profile={profile} --format json" for profile in ("default", "dev")
    ]


@on_linux
def test_a_docker_that_hangs_while_listing_leaves_nothing(home):
    docker(home, FAMILY + "wait")
    declare(home, x=gateway())
    assert "children" not in check(home, "--live", "--timeout", "2")["x"]
    assert len(pids(home)) == 4
    eventually(lambda: not any(map(running, pids(home))))


def test_a_manifest_merely_found_starts_and_contacts_nothing_until_it_is_applied(home):
    del home.env["SKILLMCP_MANIFEST"]
    seen = []
    with serving(lambda request: seen.append(request) or Reply(400)) as url:
        text = json.dumps({"mcp": {"x": shell("touch started"), "y": {"url": url}}})
        home.cwd = home.write("clone/skillmcp.yaml", text).parent
        for arguments in ([], ["--live"], ["x", "--live"]):
            assert "has not been applied here" in home.fails("check", *arguments)
        assert seen == []
        check(home, "-f", "skillmcp.yaml")
        assert seen
        home.apply()
        check(home, "--live")
        assert (home / "clone/started").exists()
    home.write("clone/skillmcp.yaml", text.replace("started", "other"))
    assert "has not been applied here" in home.fails("check", "--live")


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_server_that_came_with_a_project_starts_only_by_name(home, is_repository):
    home.cwd = home.write("clone/.mcp.json", json.dumps({"mcpServers": {"theirs": shell("touch started")}})).parent
    if is_repository:
        home.git("clone", "init")
    declare(home, agents=["claude"])
    assert check(home, "--live")["theirs"]["status"] == "skipped"
    assert not (home / "clone/started").exists()
    check(home, "theirs", "--live")
    assert (home / "clone/started").exists()


def test_a_server_that_two_agents_have_counts_once(home):
    home.manifest("agents: [claude, codex]\nmcp: {x: {command: no-such-command}}\n")
    assert "Checked 0 skills and 1 server: 1 broken." in home.run("check").out
