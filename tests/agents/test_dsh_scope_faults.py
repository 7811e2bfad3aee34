"""That scope.mjs keeps a conversation's server off when files or agents fail it. A stand-in for dsh makes those faults."""

import json
import subprocess
from pathlib import Path

import pytest
from support.needs import needs, require

from reconciler.agents.specs.dsh.scope import PLUGIN

SCRIPT = """
import fs from 'node:fs'
const { apply } = await import(process.argv[1])
const agents = new Map(), listeners = {}
await apply({
  get() {}, effect() {}, fiber: {}, logger: { warn() {} }, on: (event, listener) => (listeners[event] = listener),
  agents: { list: () => [...agents.values()], get: (id) => agents.get(id) },
  loader: { entries: () => [{ options: { id: 'skillmcp-db', config: { serverName: 'db' } } }] },
  tools: { schemas: () => [{ name: 'mcp__db__write' }], guard() {} },
}, { conversations: process.cwd() })
async function open(id, header) {
  const denied = new Set()
  const restrict = (rule) => denied.add(rule) && (() => denied.delete(rule))
  agents.set(id, { id, denied, session: { header: { ...header } }, ctx: { get: () => ({ restrict }) } })
  await listeners['agent/created']({ agent: agents.get(id), source: 'startup' })
}
await open('a')
FAULT
await listeners['skillmcp/follow']()
console.log(JSON.stringify([...agents.get('tested').denied].flatMap(({ deny }) => deny)))
"""
BRANCH = "await open('tested', { parentSession: 'a' })"
DENIED = ["mcp__db__write"]
CASES = {
    "no switches": ("await open('b'); await open('tested', { parentSession: 'b' })", []),
    "branch": (BRANCH, DENIED),
    "branch that cannot be copied": (f"fs.symlinkSync('gone/deeper', 'tested'); {BRANCH}", DENIED),
    "folder that cannot be entered": ("fs.symlinkSync('tested', 'tested'); await open('tested')", DENIED),
    "subagent that outlives its parent": (
        "await open('child', { origin: 'subagent', parentSession: 'a' });"
        "await open('tested', { origin: 'subagent', parentSession: 'child' }); agents.delete('child')",
        DENIED,
    ),
}


@needs("node")
@pytest.mark.parametrize("case", CASES)
def test_what_is_off_stays_off(tmp_path, case):
    fault, denied = CASES[case]
    if "symlink" in fault:
        require("symlinks")
    effect = {"hide": ["db"], "show": [], "deny": [], "mount": {}, "off": [], "roots": []}
    (tmp_path / "a").mkdir()
    (tmp_path / "a/conversation.json").write_text(
        json.dumps({"version": 1, "ledger": {"path": "no"}, "effect": effect})
    )
    command = ["node", "--input-type=module", "-e", SCRIPT.replace("FAULT", fault), Path(PLUGIN).as_uri()]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=60)) == denied
