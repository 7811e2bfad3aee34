"""Real git servers on loopback: `git http-backend` behind a small HTTP server, and `git daemon`. Without git, dulwich.

with GitServer(tmp_path / "git") as server:
    repository = server.repository("acme/tools", {"skills/pdf/SKILL.md": skill("pdf")})
    home.env["SKILLMCP_GITHUB_URL"] = server.url  # `acme/tools` now means this repository
    repository.commit({"skills/pdf/SKILL.md": skill("pdf", "Newer.")})
"""

import base64
import hashlib
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from support import without_git
from support.needs import require

GIT = shutil.which("git")
_SUBMODULE = 0o160000
_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}


def skill(name, body="Body.\n", keys=""):
    return f"---\nname: {name}\ndescription: About {name}.\n{keys}---\n{body}"


class Link(str):
    """The target of a symbolic link, in place of a file's content."""


class Executable(str):
    """The content of a file with mode 755."""


class Submodule(str):
    """The commit of a submodule."""


class Lfs(bytes):
    """The content of a file that Git LFS stores."""

    @property
    def oid(self):
        return hashlib.sha256(self).hexdigest()

    @property
    def pointer(self):
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{self.oid}\nsize {len(self)}\n"


def lfs_path(repository, oid):
    return Path(repository, "lfs", "objects", oid[:2], oid[2:4], oid)


def gitmodules(urls):
    """A .gitmodules, given each submodule's address by its path."""
    return "".join(f'[submodule "{path}"]\n\tpath = {path}\n\turl = {url}\n' for path, url in urls.items())


class Repository:
    """A bare repository. Its commits have a fixed date, so equal histories have equal ids."""

    def __init__(self, path, url=None):
        self.path, self.url = Path(path), url
        self.path.mkdir(parents=True)
        if GIT:
            self.git("init", "--bare", "--template=", "--initial-branch=main")
        else:
            without_git.create_bare(self.path)
        self._tips = {}

    def git(self, *arguments, stdin=b""):
        require("git")
        command = [GIT, "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        done = subprocess.run(command, cwd=self.path, env=_ENV, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def commit(self, files, branch="main"):
        """Change these files (None deletes a file or folder), and return the commit. Branches fork from main."""
        parent = self._tips.get(branch) or self._tips.get("main")
        changes = {os.fsencode(name): self._entry(content) for name, content in files.items()}
        write = self._import if GIT else partial(without_git.commit, self.path)
        self._tips[branch] = write(branch, parent, changes)
        return self._tips[branch]

    def _entry(self, content):
        if content is None:
            return None
        if isinstance(content, Lfs):
            lfs_path(self.path, content.oid).parent.mkdir(parents=True, exist_ok=True)
            lfs_path(self.path, content.oid).write_bytes(content)
            content = content.pointer
        mode = {Link: 0o120000, Executable: 0o100755, Submodule: _SUBMODULE}.get(type(content), 0o100644)
        return mode, content if isinstance(content, bytes) else content.encode()

    def _import(self, branch, parent, changes):
        stream = [f"commit refs/heads/{branch}\nmark :1\ncommitter test <test@example.com> 0 +0000\ndata 0\n".encode()]
        if parent:
            stream.append(f"from {parent}\n".encode())
        for name, change in changes.items():
            mode, data = change or (None, None)
            if mode is None:
                stream.append(b"D %b\n" % name)
            elif mode == _SUBMODULE:
                stream.append(b"M %o %b %b\n" % (mode, data, name))
            else:
                stream.append(b"M %o inline %b\ndata %d\n%b\n" % (mode, name, len(data), data))
        return self.git("fast-import", "--quiet", "--force", stdin=b"".join(stream) + b"\nget-mark :1\n")


class Seen(NamedTuple):
    method: str
    target: str
    """A path, or a whole URL if the server was used as a proxy."""
    headers: dict
    port: int
    """The client's, which tells its connections apart."""


class GitServer:
    """Serves each repository under `root` at `url` (HTTP) and at `daemon_url` (git://)."""

    def __init__(self, root, *, filters=True, protocol=2, certificate=None):
        """With a `certificate`, the path of a PEM file that holds its key too, `url` is HTTPS."""
        self.root, self.protocol = Path(root), protocol
        self.root.mkdir(parents=True, exist_ok=True)
        self.env = _ENV | {"GIT_CONFIG_COUNT": "2"}
        for index, key in enumerate(("uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant")):
            self.env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": str(filters)}
        self.requests = []
        """Each HTTP request, as a `Seen`."""
        self.sent = 0
        """Bytes in the bodies of HTTP answers."""
        self.token = None
        """The password that HTTP requests must carry."""
        self.refusals = []
        """A (status, headers) to answer each of the next requests with, such as (429, {"Retry-After": "1"})."""
        self.redirect = None
        """Another base URL to send every request to."""
        self.cut_after = None
        """Close the connection after this many bytes of any pack."""
        self.cuts = sys.maxsize
        """How many more packs to cut."""
        self.lfs_storage = None
        """Another server's URL, from which LFS files are to be downloaded."""
        self.lfs_status = 200
        self.lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.git = self
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate)
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self._listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._serve_daemon, daemon=True).start()

    @property
    def daemon_url(self):
        require("git", "fork")  # a socket is its standard input
        return f"git://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._http.shutdown()
        self._http.server_close()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def repository(self, name, files=None):
        repository = Repository(self.root / f"{name}.git", f"{self.url}/{name}.git")
        if files:
            repository.commit(files)
        return repository

    def _serve_daemon(self):
        """As inetd would, so that the port is ours from the start."""
        command = [GIT, "daemon", "--inetd", "--export-all", "--log-destination=none", f"--base-path={self.root}"]
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as peer:
                    child = subprocess.Popen(command, stdin=peer, stdout=peer, stderr=subprocess.DEVNULL, env=self.env)
                threading.Thread(target=child.wait, daemon=True).start()


class _Http(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        git, body = self.server.git, self._body()
        with git.lock:
            git.requests.append(Seen(self.command, self.path, dict(self.headers), self.client_address[1]))
            refusal = git.refusals.pop(0) if git.refusals else None
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if refusal:
            self._answer(*refusal)
        elif git.redirect:
            self._answer(301, {"Location": git.redirect + self.path})
        elif git.token and login.partition(":")[2] != git.token:
            self._answer(401, {"WWW-Authenticate": 'Basic realm="git"'})
        elif "/info/lfs/" in self.path:
            self._answer(*self._lfs(git, body))
        else:
            self._answer(*self._backend(git, body))

    do_POST = do_CONNECT = do_GET

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _lfs(self, git, body):
        """The batch API, and the downloads that it points to."""
        name, _, what = self.path.partition("/info/lfs/objects/")
        repository = git.root / name.lstrip("/")
        if what != "batch":
            return git.lfs_status, {}, lfs_path(repository, what).read_bytes()
        objects = json.loads(body)["objects"]
        for one in objects:
            if lfs_path(repository, one["oid"]).exists():
                one["actions"] = {
                    "download": {"href": f"{git.lfs_storage or git.url}{name}/info/lfs/objects/{one['oid']}"}
                }
            else:
                one["error"] = {"code": 404, "message": "Object does not exist"}
        return (
            git.lfs_status,
            {"Content-Type": "application/vnd.git-lfs+json"},
            json.dumps({"objects": objects}).encode(),
        )

    def _backend(self, git, body):
        target = urlsplit(self.path)
        env = git.env | {
            "GIT_PROJECT_ROOT": str(git.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", "") if git.protocol == 2 else "",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": target.path,
            "QUERY_STRING": target.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        if not GIT:
            return without_git.http_backend(git.root, env, body)
        output = subprocess.run([GIT, "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, answer = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, answer

    def _answer(self, status, headers, body=b""):
        git = self.server.git
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        with git.lock:
            if git.cut_after is not None and git.cuts and b"PACK" in body:
                git.cuts -= 1
                body, self.close_connection = body[: body.index(b"PACK") + git.cut_after], True
            git.sent += len(body)
        self.wfile.write(body)
