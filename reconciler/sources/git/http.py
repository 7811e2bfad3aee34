"""Git over HTTP: dulwich speaks the protocol, and our own HTTP client carries its requests."""

import netrc
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from io import BytesIO
from typing import IO, NamedTuple
from urllib.parse import urlsplit

import urllib3
from dulwich.client import GitClient, Urllib3HttpGitClient
from dulwich.errors import GitProtocolError

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.net.client import Answer, HttpClient, Request
from reconciler.net.failures import refused
from reconciler.net.retries import is_rate_limit
from reconciler.sources.git.address import fetched_url
from reconciler.sources.git.hosts import is_this_machine
from reconciler.sources.git.pack import Download

_END_OF_MESSAGE = b"0000"


class Login(NamedTuple):
    """The credentials for one host."""

    user: str | None = None
    password: str | None = None


@contextmanager
def connect(url: str, user: str | None, machine: Machine) -> Iterator[tuple[GitClient, str]]:
    """A client for an HTTP address, and the repository's path for it."""
    address = urlsplit(fetched_url(url, machine))
    login = login_for(url, user, machine)
    origin = f"{address.scheme}://{address.netloc}/"
    with closing(HttpClient(machine)) as http:
        # dulwich sends the login to this origin alone, whatever the redirects.
        client = Urllib3HttpGitClient(
            origin, pool_manager=_Carrier(http, machine), username=login.user, password=login.password, quiet=True
        )
        yield client, address.path


def login_for(url: str, user: str | None, machine: Machine) -> Login:
    """The login for a repository. `user` is the name in its address, for a netrc entry that gives none."""
    fetched_host = urlsplit(fetched_url(url, machine)).hostname or ""
    login = _token_login(url, fetched_host, machine) or _netrc_login(fetched_host, machine)
    return login._replace(user=login.user or user) if login.password else login


def _token_login(url: str, fetched_host: str, machine: Machine) -> Login | None:
    """The login from the variable of the source's own host."""
    if not url.startswith("https://"):
        return None
    host = urlsplit(url).hostname
    if fetched_host != host and not is_this_machine(fetched_host):
        return None  # a mirror is someone else's host
    github_token = machine.env.get("GITHUB_TOKEN") or machine.env.get("GH_TOKEN")
    gitlab_token = machine.env.get("GITLAB_TOKEN")
    if host == "github.com" and github_token:
        return Login("x-access-token", github_token)
    if host == "gitlab.com" and gitlab_token:
        return Login("oauth2", gitlab_token)
    return None


def _netrc_login(host: str, machine: Machine) -> Login:
    path = machine.path(machine.env.get("NETRC") or os.path.join(machine.home, ".netrc"))
    try:
        # Not `authenticators`: its `default` entry would go to any host that a manifest names.
        entry = netrc.netrc(path).hosts.get(host)
    except FileNotFoundError:
        return Login()
    except netrc.NetrcParseError as error:
        raise Failure(Code.INVALID_SYNTAX, "invalid netrc file", path, error.lineno, "Repair it.") from None
    if not entry:
        return Login()
    user, _account, password = entry
    return Login(user, password)


class _Downloaded(urllib3.HTTPResponse):
    """An answer that has arrived whole, in the form that dulwich expects."""

    def __init__(self, answer: Answer, content: IO[bytes]) -> None:
        headers = {"Content-Type": answer.headers["Content-Type"]}
        super().__init__(content, headers, answer.status, preload_content=False, request_url=answer.url)
        self._content = content

    def read(self, amt: int | None = None, decode_content: bool | None = None, cache_content: bool = False) -> bytes:
        """dulwich reads a few bytes at a time, for which urllib3's own buffering is slow."""
        return self._content.read(-1 if amt is None else amt)


class _Carrier(urllib3.PoolManager):
    """The pool manager that dulwich is given. It has no connections, and hands each request to our client.

    dulwich asks for the refs before every fetch, which costs two requests each time. Their answers are replayed.
    """

    def __init__(self, http: HttpClient, machine: Machine) -> None:
        super().__init__(headers={"User-Agent": "git/skillmcp"})
        self._http = http
        self._machine = machine
        self._replays: dict[tuple[str, bytes | None], tuple[Answer, bytes]] = {}

    def request(
        self,
        method: str,
        url: str,
        body: object = None,
        fields: object = None,
        headers: Mapping[str, str] | None = None,
        json: object = None,
        **options: object,
    ) -> urllib3.BaseHTTPResponse:
        assert body is None or isinstance(body, bytes), "only a push streams its body"
        host = urlsplit(url).netloc.rpartition("@")[2]
        request = Request(service=host, url=url, headers=headers or {}, body=body)
        answer, content = self._refs(request) if _asks_for_refs(request) else self._download(request)
        return _Downloaded(answer, content)

    def _refs(self, request: Request) -> tuple[Answer, IO[bytes]]:
        key = (request.url, request.body)
        if key in self._replays:
            answer, data = self._replays[key]
        else:
            answer, content = self._download(request)
            with content:
                data = content.read()
            if data.endswith(_END_OF_MESSAGE):
                self._replays[key] = (answer, data)
        return answer, BytesIO(data)

    def _download(self, request: Request) -> tuple[Answer, IO[bytes]]:
        """The whole answer, so that a cut is retried and the connection serves the next request too."""

        def read(answer: Answer) -> tuple[Answer, IO[bytes]]:
            _check_answer(request, answer)
            content = Download(self._machine)
            for chunk in answer.chunks:
                content.receive(chunk)
            return answer, content

        answer, content = self._http.send(request, read)
        content.seek(0)
        start = content.read(256)
        if start[4:8] == b"ERR ":  # dulwich would read this as an empty pack
            raise GitProtocolError(start[8:].decode(errors="replace"))
        content.seek(0)
        return answer, content


def _asks_for_refs(request: Request) -> bool:
    """Whether it is the opening GET, or the `ls-refs` that follows that in version 2 of the protocol."""
    if request.body is None:
        return urlsplit(request.url).path.endswith("/info/refs")
    return request.body[4:].startswith(b"command=ls-refs")


def _check_answer(request: Request, answer: Answer) -> None:
    if answer.status != 200:
        raise _refusal(request, answer)
    if not answer.headers.get("Content-Type", "").startswith("application/x-git-"):
        message = f"{request.service} did not answer as a git server does"
        raise Failure(Code.BAD_ANSWER, message, hint="Check the address and any proxy.")


def _refusal(request: Request, answer: Answer) -> Failure:
    host, status = request.service, answer.status
    if status not in (401, 403, 404) or is_rate_limit(status, answer.headers):
        return refused(host, status, answer.headers, takes_token=True)
    if status != 404 and "authorization" in request.headers:
        hint = "Check that it is current and may read this repository."
        return Failure(Code.ACCESS_DENIED, f"{host} refused the token", hint=hint)
    # Hosts answer alike for a repository that is private and for one that does not exist.
    hint = "Check the address. A private one needs GITHUB_TOKEN, GITLAB_TOKEN, ~/.netrc or an ssh address."
    return Failure(Code.NOT_FOUND, f"the repository was not found on {host}, or is private (HTTP {status})", hint=hint)
