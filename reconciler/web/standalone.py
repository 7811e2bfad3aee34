"""The panel on a port of its own."""

import os
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

from reconciler.core.problems import Code, Failure
from reconciler.ops import Workspace
from reconciler.web.access import Standalone
from reconciler.web.app import create_app
from reconciler.web.listening import http_server, listen


def serve(workspace: Workspace, port: int, announce: Callable[[str], None]) -> None:
    """Until interrupted, and then until work that has begun is done, so that no checked server is left running.

    `announce` gets the address, once connections to it are taken.
    """
    try:
        listener = listen(port)
    except OSError as error:
        message = f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        raise Failure(Code.BUSY, message, hint="Choose another port, or none.") from None
    access = Standalone(listener.getsockname()[1])
    app = create_app(workspace, access)
    with listener, suppress(KeyboardInterrupt):
        announce(access.address)
        http_server(app).run([listener])


def open_in_browser(address: str) -> None:
    """In a thread, since some browsers do not return until they are closed."""
    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
