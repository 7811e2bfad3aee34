"""A port on loopback, and the HTTP server that answers on it."""

import socket

import uvicorn
from starlette.types import ASGIApp

from reconciler.web.access import LOOPBACK


def listen(port: int = 0) -> socket.socket:
    listener = socket.create_server((LOOPBACK, port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for an ACK
    return listener


def http_server(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none", proxy_headers=False))
