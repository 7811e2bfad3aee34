"""The row and the files that put the panel into dsh's web UI."""

import json
import os

from reconciler.agents.specs.dsh.expressions import Condition
from reconciler.agents.specs.dsh.home import Home
from reconciler.agents.specs.dsh.patch import ROW
from reconciler.agents.specs.dsh.rows import DSH
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import GLOBAL, Kind, Label
from reconciler.core.servers import Js
from reconciler.core.skills import File
from reconciler.core.slots import FOLDER, Slot, Tree
from reconciler.disk.reading import read_text

PANEL_ID = "skillmcp_panel"
_SOURCE = os.path.join(os.path.dirname(__file__), "panel")
_FILES = ("package.json", "host.mjs", "client.js")
_WITHOUT_A_WEB_UI = ("acp", "headless", "sdk")


def claim_panel(home: Home, claims: Claims) -> None:
    machine, folder = home.inputs.machine, os.path.join(home.plugins_folder, PANEL_ID)
    texts = {name: read_text(os.path.join(_SOURCE, name)) or "" for name in _FILES}
    config = {
        "command": [machine.program, "hosted", DSH, "--file", home.inputs.manifest.path],
        "env": {"DSH_HOME": home.folder, "XDG_STATE_HOME": os.path.dirname(machine.state)},
        "conversations": machine.conversations,
        "state": machine.state,
    }
    row = {
        "id": PANEL_ID,
        "name": f"./skillmcp/{PANEL_ID}/host.mjs",
        "disabled": Condition(profiles=_WITHOUT_A_WEB_UI, other=_unless_whole(folder, texts)).written(),
        "config": config,
    }
    label, detail = Label(DSH, GLOBAL, Kind.SERVER, PANEL_ID), "the panel, in dsh's web UI"
    files = Tree({name: File.of_text(text) for name, text in texts.items()})
    claims.add(Slot(FOLDER, folder), Claim(label, files, detail=detail, only_ours=True))
    claims.add(home.slot(None, ROW, PANEL_ID), Claim(label, row, detail=detail, only_ours=True))


def _unless_whole(folder: str, texts: dict[str, str]) -> Js:
    """dsh does not start if a plugin's script for the browser is missing, and its UI does not if that is cut short."""
    sizes = json.dumps({name: len(text.encode()) for name, text in texts.items()})
    status = f"process.getBuiltinModule('fs').statSync({json.dumps(folder + os.sep)} + name, {{throwIfNoEntry: false}})"
    return Js(f"Object.entries({sizes}).some(([name, size]) => {status}?.size !== size)")
