"""Files that Git LFS stores, by its batch API. Each is checked against the hash in its pointer."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from reconciler.core.digests import sha256
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Problem
from reconciler.disk.reading import MAX_FILE_BYTES, read
from reconciler.formats.git_config import read_config
from reconciler.net.client import Answer, HttpClient, Request
from reconciler.net.failures import refused
from reconciler.net.routes import basic_authorization, is_http_address
from reconciler.sources.git import ssh
from reconciler.sources.git.address import Address, fetched_url
from reconciler.sources.git.cache import Pointer
from reconciler.sources.git.commit import Fetcher
from reconciler.sources.git.http import login_for
from reconciler.sources.git.limits import FILE_TOO_LARGE
from reconciler.sources.git.referrals import over_https, referred_address, refuse_this_machine
from reconciler.sources.git.transport import explained, local_path

_MEDIA_TYPE = "application/vnd.git-lfs+json"
_BATCH_SIZE = 100
_MAX_ANSWER_BYTES = 2**24
_NOT_THERE = Problem(Code.NOT_FOUND, "LFS does not have the file")


def fetch_files(fetcher: Fetcher, address: Address, lfsconfig: bytes, pointers: Mapping[str, Pointer]) -> None:
    """Bring into the cache what these pointers of one repository stand for. A failure leaves its path missing."""
    wanted = [pointer for pointer in dict.fromkeys(pointers.values()) if pointer.size <= MAX_FILE_BYTES]
    fetcher.totals.add(fetched_bytes=sum(pointer.size for pointer in wanted))
    causes = {
        pointer: _NOT_THERE if pointer.size <= MAX_FILE_BYTES else FILE_TOO_LARGE for pointer in pointers.values()
    }
    try:
        for pointer, found in _contents(address, lfsconfig, wanted, fetcher.request.machine):
            if isinstance(found, Problem):
                causes[pointer] = found
            elif (len(found), sha256(found)) != (pointer.size, pointer.oid):
                causes[pointer] = Problem(Code.BAD_ANSWER, "what LFS sent does not match the pointer")
            else:
                fetcher.blobs.add(pointer.oid, found)
                causes.pop(pointer, None)
    except Failure as failure:
        causes = {pointer: failure.problem if cause is _NOT_THERE else cause for pointer, cause in causes.items()}
    fetcher.missing |= {path: causes[pointer] for path, pointer in pointers.items() if pointer in causes}


def _contents(
    address: Address, lfsconfig: bytes, pointers: Sequence[Pointer], machine: Machine
) -> Iterator[tuple[Pointer, bytes | Problem]]:
    if address.url.startswith("file://"):
        yield from _local_contents(local_path(address.url), pointers)
        return
    with closing(HttpClient(machine)) as http:
        server = _server_of(address, lfsconfig, machine)
        for start in range(0, len(pointers), _BATCH_SIZE):
            for pointer, link in _batch(http, server, pointers[start : start + _BATCH_SIZE]):
                try:
                    refuse_this_machine(link.url, address, machine)
                    yield pointer, _send(http, link, limit=pointer.size)
                except Failure as failure:
                    if failure.problem.code in (Code.UNREACHABLE, Code.RATE_LIMITED):
                        raise  # the others would wait as long, and fail alike
                    yield pointer, failure.problem


def _local_contents(repository: str, pointers: Sequence[Pointer]) -> Iterator[tuple[Pointer, bytes]]:
    for pointer in pointers:
        for folder in (os.path.join(repository, ".git"), repository):
            data = read(os.path.join(folder, "lfs", "objects", pointer.oid[:2], pointer.oid[2:4], pointer.oid))
            if data is not None:
                yield pointer, data


class _Link(NamedTuple):
    """An address, and the headers that it takes."""

    url: str
    headers: dict[str, str]

    @property
    def origin(self) -> tuple[str, str]:
        address = urlsplit(self.url)
        return address.scheme, address.netloc


def _server_of(address: Address, lfsconfig: bytes, machine: Machine) -> _Link:
    """The LFS server of a repository, with the login that belongs to that server's host."""
    own_url = read_config(lfsconfig).get("lfs", {}).get("url")
    if own_url:
        address = referred_address(own_url, address, machine)
        if is_http_address(address.url):
            return _with_login(address, _endpoint(address, machine), machine)
    if not address.url.startswith(("http://", "https://", "git://")):
        with explained(address.url):
            granted = _link_in(_parsed(ssh.lfs_authenticate(address.url, machine)))
        if granted:
            refuse_this_machine(granted.url, address, machine)
            return granted
    if not is_http_address(address.url):
        address = address._replace(url=over_https(address.url))
    return _with_login(address, _endpoint(address._replace(folder="info/lfs"), machine), machine)


def _endpoint(address: Address, machine: Machine) -> str:
    """As an address, `NAME.git/info/lfs` is a folder of a repository."""
    url = fetched_url(address.url, machine)
    return f"{url.removesuffix('.git')}.git/{address.folder}" if address.folder else url


def _with_login(address: Address, url: str, machine: Machine) -> _Link:
    user, password = login_for(address.url, address.user, machine)
    login = f"{user or ''}:{password}".replace("%", "%25")
    return _Link(url, {"Authorization": basic_authorization(login)} if password else {})


def _batch(http: HttpClient, server: _Link, pointers: Sequence[Pointer]) -> Iterator[tuple[Pointer, _Link]]:
    """Where to download each file that the server has."""
    question = {"operation": "download", "transfers": ["basic"], "objects": [one._asdict() for one in pointers]}
    headers = server.headers | {"Accept": _MEDIA_TYPE, "Content-Type": _MEDIA_TYPE}
    batch = _Link(server.url.rstrip("/") + "/objects/batch", headers)
    objects = _member(_parsed(_send(http, batch, _MAX_ANSWER_BYTES, json.dumps(question).encode())), "objects")
    if not isinstance(objects, list):
        raise Failure(Code.BAD_ANSWER, f"{urlsplit(server.url).hostname} did not answer as an LFS server does")
    links = {str(_member(one, "oid")): _link_in(_member(_member(one, "actions"), "download")) for one in objects}
    for pointer in pointers:
        if link := links.get(pointer.oid):
            has_login = "authorization" in map(str.lower, link.headers)
            takes_ours = link.origin == server.origin and not has_login
            yield pointer, link._replace(headers=server.headers | link.headers) if takes_ours else link


def _parsed(data: bytes) -> object:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _member(value: object, key: str) -> object:
    return value.get(key) if isinstance(value, dict) else None


def _link_in(action: object) -> _Link | None:
    url, header = _member(action, "href"), _member(action, "header")
    if not (isinstance(url, str) and is_http_address(url)):
        return None
    return _Link(url, {name: str(value) for name, value in header.items()} if isinstance(header, dict) else {})


def _send(http: HttpClient, link: _Link, limit: int, body: bytes | None = None) -> bytes:
    service = f"LFS at {urlsplit(link.url).hostname}"
    request = Request(service, link.url, {"User-Agent": "git-lfs/skillmcp"} | link.headers, body)
    return http.send(request, partial(_body, service, limit))


def _body(service: str, limit: int, answer: Answer) -> bytes:
    if answer.status != 200:
        raise refused(service, answer.status, answer.headers, takes_token=True)
    data = bytearray()
    for chunk in answer.chunks:
        data += chunk
        if len(data) > limit:
            raise Failure(Code.BAD_ANSWER, f"{service} sent more than it should")
    return bytes(data)
