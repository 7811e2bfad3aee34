"""An HTTP server on loopback whose answers come from a function, and machines to ask it from."""

import json
import os
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from reconciler.core.machine import Machine
from support.home import SYSTEM
from support.needs import WINDOWS, require

BROWSER = f"{Path(sys.executable).as_posix()} -c 'import sys, urllib.request\nurllib.request.urlopen(sys.argv[1])' %s"
"""For $BROWSER: it opens the address, and follows redirects."""
UNTRUSTED = "Certificate chain policy error" if WINDOWS else "certificate verify failed"
"""What the system says of a certificate that it does not trust."""


def machine_of(home, **variables):
    """The home as a machine, whose variables and folder are not those of this process."""
    env = {name: value for name, value in home.env.items() if not name.endswith("_PROXY")}
    return Machine(env=env | variables, home=str(home.path), cwd=str(home.cwd), os=SYSTEM, host="test")


def certificate(path):
    """Writes a self-signed certificate for 127.0.0.1, with its key, and returns the path."""
    require("openssl")
    request = f"req -config {os.devnull} -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path]
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    return path


class Request(NamedTuple):
    method: str
    path: str
    """Still percent-encoded."""
    query: dict
    headers: dict
    body: bytes


class Reply(NamedTuple):
    status: int = 200
    body: object = b""
    """Bytes, or anything that can be JSON."""
    headers: dict = {}


@contextmanager
def serving(answer, certificate=None):
    """Yields the base URL, which is HTTPS with a `certificate`. If `answer(request)` is None, the client is left waiting."""
    done = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(Request(self.command, url.path, dict(parse_qsl(url.query)), dict(self.headers), body))
            if reply is None:
                done.wait()
                return
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in {
                    "Content-Type": "application/json",
                    "Content-Length": len(body),
                    **reply.headers,
                }.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            done.set()
            server.shutdown()
