"""The panel as its user has it: a real server on loopback, and Chromium."""

import shutil
import signal
import socket
import threading
from contextlib import contextmanager

import uvicorn

from reconciler import ops
from reconciler.bridge.processes import kill_group
from reconciler.web.access import LOOPBACK, Standalone
from reconciler.web.app import create_app
from support.home import BIN
from support.needs import WINDOWS
from support.web import machine_of


def workspace_of(home):
    return ops.open_workspace(machine_of(home, **home.env)._replace(program=str(BIN / "skillmcp")))


@contextmanager
def ui_command(home, *arguments):
    """Yields the address that `skillmcp ui` prints."""
    with home.spawn("ui", *arguments) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield address
        finally:
            if WINDOWS:  # where only a console can send Ctrl-C
                kill_group(process.pid)
            else:
                process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=20)
        assert (WINDOWS or process.returncode == 0) and "Traceback" not in errors, errors


@contextmanager
def in_a_thread(make_app):
    """Serves `make_app(port)`, which is far quicker than starting the command. Yields the port."""
    with socket.create_server((LOOPBACK, 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        server = uvicorn.Server(uvicorn.Config(make_app(port), log_level="error", ws="none", lifespan="off"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@contextmanager
def standalone(home, host=None):
    """Yields the address, with its token."""
    policies = []

    def make_app(port):
        policies.append(Standalone(port))
        return create_app(workspace_of(home), policies[0], host)

    with in_a_thread(make_app):
        yield policies[0].address


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "needs Chromium on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()
