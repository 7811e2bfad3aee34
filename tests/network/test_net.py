"""The HTTP policy: retries, proxies and certificates, for git, the catalogs and the health checks alike."""

import base64
import gzip
import importlib
import pkgutil
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from email.utils import formatdate

import pytest
from support.git_server import GitServer, skill
from support.needs import needs
from support.web import UNTRUSTED, Reply, certificate, machine_of, serving

from reconciler.catalog import registry, skills_sh
from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Http, Server, Stdio
from reconciler.disk.temporary import temporary_folder
from reconciler.health.live import check_live
from reconciler.health.static import check_static
from reconciler.health.target import target_of
from reconciler.net import retries
from reconciler.net.routes import Proxy, proxy_for
from reconciler.sources import git
from reconciler.sources.git.address import Address
from reconciler.sources.git.remote import Remote

NOTHING_FOUND = Reply(200, {"skills": [], "servers": []})


class Site:
    """A server, or a proxy, that gives these replies in turn and then repeats the last."""

    def __init__(self, *replies):
        self.replies, self.requests, self.url = list(replies), [], None

    def __call__(self, request):
        self.requests.append(request)
        return self.replies.pop(0) if self.replies[1:] else self.replies[0]


@pytest.fixture
def site():
    with ExitStack() as stack:

        def start(*replies, certificate=None):
            site = Site(*replies or [NOTHING_FOUND])
            site.url = stack.enter_context(serving(site, certificate))
            return site

        yield start


@pytest.fixture
def waits(monkeypatch):
    found = []
    monkeypatch.setattr(retries, "sleep", found.append)
    return found


def newest_commit(url, machine):
    with closing(Remote(Address(url), machine)) as remote:
        return remote.commit(Address(url), None, ())[1]


def ask_git(url, machine):
    newest_commit(f"{url}/acme/tools.git", machine)


def ask_skills_sh(url, machine):
    skills_sh.search("pdf", 1, machine._replace(env=machine.env | {"SKILLMCP_SKILLS_URL": url}))


def ask_registry(url, machine):
    registry.search("pdf", 1, machine._replace(env=machine.env | {"SKILLMCP_REGISTRY_URL": url}))


def ask_static(url, machine):
    return check_static([target_of("x", Server(Http(url)), {}, {}, machine.cwd)], 30, machine)[0].error


def ask_live(url, machine):
    return check_live([target_of("x", Server(Http(url)), {}, {}, machine.cwd)], 30, machine)[0].error


def complaint(ask, url, machine):
    """What went wrong, whether that is raised or is a verdict."""
    try:
        return ask(url, machine) or ""
    except Failure as failure:
        return str(failure)


those_that_retry = pytest.mark.parametrize("ask", [ask_git, ask_skills_sh, ask_registry])
every_client = pytest.mark.parametrize("ask", [ask_git, ask_skills_sh, ask_registry, ask_static, ask_live])


@every_client
def test_each_machine_has_its_own_proxy_and_that_of_the_process_is_not_used(home, site, monkeypatch, ask):
    server, first, second, of_the_process = site(), site(), site(), site()
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, of_the_process.url)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    turns = [(first, {"HTTP_PROXY": first.url}), (second, {"ALL_PROXY": second.url}), (server, {})]
    for expected, variables in turns * 2:
        complaint(ask, server.url, machine_of(home, **variables))
        assert [one for one in (server, first, second, of_the_process) if one.requests] == [expected]
        assert {request.headers["Host"] for request in expected.requests} == {server.url.removeprefix("http://")}
        expected.requests.clear()


@needs("git")
def test_two_machines_fetch_side_by_side_through_their_own_proxies(home, tmp_path):
    with GitServer(tmp_path / "git") as server, GitServer(server.root) as first, GitServer(server.root) as second:
        repository = server.repository("acme/tools")
        commit = repository.commit({"SKILL.md": skill("pdf")})
        machines = [machine_of(home, http_proxy=proxy.url) for proxy in (first, second)] * 3
        with ThreadPoolExecutor(len(machines)) as pool:
            assert set(pool.map(lambda machine: newest_commit(repository.url, machine), machines)) == {commit}
    assert [len(one.requests) for one in (server, first, second)] == [0, 9, 9]


@every_client
def test_a_proxy_gets_its_login_and_its_refusal_is_named(home, site, ask):
    proxy = site(Reply(407))
    said = complaint(ask, site().url, machine_of(home, http_proxy=proxy.url.replace("//", "//me:p%40ss@")))
    assert "the proxy refused the login" in said
    assert base64.b64decode(proxy.requests[0].headers["Proxy-Authorization"][6:]) == b"me:p@ss"


@every_client
@pytest.mark.parametrize("spelling", ["socks5://me:canary@HOST", "http://me:canary@HOST:x"])
def test_an_unusable_proxy_is_an_error_and_is_not_bypassed(home, site, ask, spelling):
    server = site()
    proxy = spelling.replace("HOST", server.url.removeprefix("http://"))
    said = complaint(ask, server.url, machine_of(home, ALL_PROXY=proxy))
    assert "the proxy is not an HTTP or HTTPS address" in said
    assert "canary" not in said
    assert server.requests == []


@every_client
@pytest.mark.parametrize("secure", ["server", "proxy"])
def test_only_the_machines_own_certificates_are_trusted(home, site, monkeypatch, ask, secure):
    pem = certificate(home / "ours.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    with_tls = site(certificate=pem)
    url, variables = (with_tls.url, {}) if secure == "server" else (site().url, {"http_proxy": with_tls.url})
    assert UNTRUSTED in complaint(ask, url, machine_of(home, **variables))
    assert "Check SSL_CERT_FILE" in complaint(ask, url, machine_of(home, SSL_CERT_FILE="absent.pem", **variables))
    assert with_tls.requests == []
    complaint(ask, url, machine_of(home, SSL_CERT_FILE="ours.pem", **variables))
    assert with_tls.requests


@every_client
def test_the_netrc_of_the_process_is_not_read(home, site, monkeypatch, ask):
    netrc = home.write("other/.netrc", "machine 127.0.0.1 login me password canary\n")
    monkeypatch.setenv("NETRC", str(netrc))
    monkeypatch.setenv("HOME", str(netrc.parent))
    server = site()
    complaint(ask, server.url, machine_of(home))
    assert "authorization" not in map(str.lower, server.requests[0].headers)


@pytest.mark.parametrize(
    ("no_proxy", "url", "exempt"),
    [
        ("example.com", "https://example.com/a", True),
        ("other.example, .Example.com", "https://git.example.com", True),
        ("*.example.com", "https://git.example.com", True),
        ("example.com", "https://notexample.com", False),
        ("example.com:443", "https://example.com", True),
        ("example.com:8443", "https://example.com", False),
        ("http://example.com", "http://example.com", True),
        ("http://example.com", "https://example.com", False),
        ("localhost,*", "https://example.com", True),
        ("::1", "http://[::1]:8080", True),
        ("[::1]:8080", "http://[::1]:8080", True),
        ("192.0.2.0/24", "http://192.0.2.7", True),
        ("192.0.2.0/24", "http://198.51.100.7", False),
        (",.,a/b", "https://example.com", False),
    ],
)
def test_no_proxy_exempts_hosts_ports_and_networks(home, no_proxy, url, exempt):
    chosen = proxy_for(url, machine_of(home, ALL_PROXY="proxy.example:3128", NO_PROXY=no_proxy))
    assert chosen == (None if exempt else Proxy("http://proxy.example:3128", None))


def test_the_schemes_own_variable_wins_and_in_lower_case_first(home):
    machine = machine_of(home, https_proxy="lower.example", HTTPS_PROXY="upper.example", ALL_PROXY="all.example")
    assert proxy_for("https://example.com", machine).url == "http://lower.example"
    assert proxy_for("http://example.com", machine).url == "http://all.example"


def test_a_redirect_takes_the_route_of_its_new_address_and_leaves_the_login(home, site):
    pem = certificate(home / "ours.pem")
    moved = site(certificate=pem)
    proxy = site(Reply(302, b"", {"Location": f"{moved.url}/api/search"}))
    ask_skills_sh(
        site().url.replace("//", "//me:word@"), machine_of(home, http_proxy=proxy.url, SSL_CERT_FILE=str(pem))
    )
    (first,), (second,) = proxy.requests, moved.requests
    assert base64.b64decode(first.headers["Authorization"][6:]) == b"me:word"
    assert "Authorization" not in second.headers


@those_that_retry
@pytest.mark.parametrize(
    ("reply", "code", "pauses"),
    [
        (Reply(429, b"", {"Retry-After": "7"}), Code.RATE_LIMITED, [7, 7]),
        (Reply(429, b"", {"Retry-After": "31"}), Code.RATE_LIMITED, []),
        (Reply(429, b"", {"Retry-After": "soon"}), Code.RATE_LIMITED, [0.5, 1]),
        (Reply(403, b"", {"X-RateLimit-Remaining": "0"}), Code.RATE_LIMITED, [0.5, 1]),
        (Reply(503), Code.UNREACHABLE, [0.5, 1]),
        (Reply(404), Code.NOT_FOUND, []),
        (Reply(400), Code.BAD_ANSWER, []),
    ],
)
def test_git_and_the_catalogs_retry_alike(home, site, waits, ask, reply, code, pauses):
    server = site(reply)
    with pytest.raises(Failure) as raised:
        ask(server.url, machine_of(home))
    assert (raised.value.problem.code, waits, len(server.requests)) == (code, pauses, len(pauses) + 1)


def test_retry_after_may_be_a_date():
    assert retries.retry_after({"Retry-After": formatdate(time.time() + 600, usegmt=True)}) == pytest.approx(
        600, abs=30
    )


def test_a_silent_git_server_is_tried_three_times(home, site, monkeypatch):
    monkeypatch.setattr(retries, "TIMEOUT", 0.3)
    server = site(None)
    assert "did not answer in 0.3 s" in complaint(ask_git, server.url, machine_of(home))
    assert len(server.requests) == 3


def test_a_catalog_is_not_waited_for_beyond_its_time_limit(home, site, waits, monkeypatch):
    monkeypatch.setattr(retries, "CATALOG_TIME_LIMIT", 20)
    server = site(Reply(429, b"", {"Retry-After": "25"}))
    assert "Try again in 25 s" in complaint(ask_skills_sh, server.url, machine_of(home))
    assert waits == []


def test_a_catalog_that_answers_drop_by_drop_meets_its_time_limit(home, monkeypatch):
    def drip(listener):
        with listener.accept()[0] as peer, suppress(OSError):
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n")
            for _ in range(500):
                peer.sendall(b" ")
                time.sleep(0.02)

    monkeypatch.setattr(retries, "CATALOG_TIME_LIMIT", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=(listener,), daemon=True).start()
        said = complaint(ask_skills_sh, f"http://127.0.0.1:{listener.getsockname()[1]}", machine_of(home))
    assert "did not answer in 0.5 s" in said


@pytest.mark.parametrize(("padding", "said"), [(0, ""), (16 * 2**20, "skills.sh sent more than 16 MB")])
def test_a_catalogs_size_limit_counts_the_unpacked_answer(home, site, padding, said):
    server = site(Reply(200, gzip.compress(b'{"skills": []}' + b" " * padding), {"Content-Encoding": "gzip"}))
    assert complaint(ask_skills_sh, server.url, machine_of(home)) == said


@needs("a POSIX shell")
def test_ssh_gets_the_machines_variables_and_folder(home, monkeypatch):
    monkeypatch.setenv("OF_THE_PROCESS", "1")
    script = 'import os; print(*[name for name in os.environ if "OF_THE" in name], file=open("seen", "w"))'
    home.write("bin/stand-in", f"#!{sys.executable} -IS\n{script}\n").chmod(0o755)
    machine = machine_of(home, PATH=str(home / "bin"), GIT_SSH_COMMAND="stand-in", OF_THE_MACHINE="1")
    with pytest.raises(Failure):
        newest_commit("git@127.0.0.1:acme/tools.git", machine)
    assert home.read("seen") == "OF_THE_MACHINE\n"


@pytest.mark.parametrize(("env", "found"), [({}, False), ({"PATH": "bin"}, True), ({"PATH": "elsewhere"}, False)])
def test_a_command_is_looked_for_with_the_servers_own_path_and_folder(home, monkeypatch, env, found):
    program = home.program("project/bin/our-server", "")
    monkeypatch.setenv("PATH", str(program.parent))
    target = target_of("x", Server(Stdio("our-server")), {}, env, str(home / "project"))
    assert target.executable() == (str(program) if found else None)


def test_temporary_files_go_to_the_machines_own_folder(home):
    assert temporary_folder(machine_of(home, TMPDIR="absent", TEMP="tmp")) == str(home / "tmp")


def test_nothing_private_to_dulwich_is_overridden():
    modules = [importlib.import_module(f"{git.__name__}.{one.name}") for one in pkgutil.iter_modules(git.__path__)]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    subclasses = [
        (ours, base)
        for ours in classes
        for base in ours.__bases__
        if ours.__module__.startswith("reconciler") and base.__module__.startswith("dulwich")
    ]
    assert subclasses
    for ours, base in subclasses:
        assert [name for name in vars(ours) if hasattr(base, name) and name[0] == "_" and name[1] != "_"] == []
