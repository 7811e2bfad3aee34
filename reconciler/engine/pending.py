"""Plans a switch without the changes that are pending for the same server.

An entry is written whole, so a switch would also apply an edit of its definition that nobody has reviewed. The
fields that such an edit changes are therefore read back from the entry, and planned in place of the manifest's.
"""

from collections.abc import Container, Mapping, Sequence

from reconciler.agents.lifting import lifted
from reconciler.agents.registry import spec_of
from reconciler.core.changes import Action, Change, differing
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import GLOBAL, Kind
from reconciler.core.problems import Code, Fix, Problem
from reconciler.core.recipes import Secret
from reconciler.core.references import variables_of
from reconciler.core.servers import Server
from reconciler.core.slots import FOLDER, Role, Slot
from reconciler.engine.baseline import Baseline
from reconciler.engine.difference import AsApplied
from reconciler.engine.pending_skills import keep_applied_content
from reconciler.engine.plan import Plan
from reconciler.engine.planner import Planner
from reconciler.engine.stores.document import explained, observe_value
from reconciler.engine.sync import ManifestEdit, plan_edit
from reconciler.engine.visiting import Slots
from reconciler.manifest.model import Layer, Manifest, Rule, Rules

_SWITCHES = ("enabled", "disabled", "state")
_ROUNDS = 3
"""The first plan finds what is pending. The applied fields may then refer to a secret whose source is pending too."""
_Pending = list[tuple[Change, list[str]]]
"""How entries differ from the saved manifest, each with the fields at stake."""


def plan_switch(baseline: Baseline, edit: ManifestEdit, overwrite: Sequence[str], *, of_tools: bool = False) -> Plan:
    """The plan for an edit that only switches. A switch `of_tools` needs a server's tools as the manifest has them."""
    own_fields = ["bridge", *(["tools"] if of_tools else []), *(f"secrets.{name}" for name in edit.secrets)]
    pending: _Pending = []
    for _ in range(_ROUNDS):
        applied = _Applied(pending, own_fields)
        plan = plan_edit(baseline, edit, overwrite, applied)
        if not applied.still_pending:
            break
        pending = [*pending, *applied.still_pending]
    plan = _saying(plan, pending, applied_too=_fields_by_server(applied.still_pending))
    return _saying(plan, applied.with_pending_tools, applied_too=_fields_by_server(applied.with_pending_tools))


def _saying(plan: Plan, pending: _Pending, applied_too: Container[str]) -> Plan:
    """The plan, with a note on each server that stays pending, and a warning for any that cannot."""
    path = plan.manifest.path
    notes, warnings = list(plan.report.notes), list(plan.report.warnings)
    for name, fields in _fields_by_server(pending).items():
        message = f"server {name} has a pending change of {fields}"
        if name in applied_too:
            problem = Problem(Code.PENDING_CHANGE, f"{message}, which this applies too", path)
            warnings.append(problem._replace(hint="Review it in the plan", remedies=(Fix.SAVE_ONLY.of(),)))
        else:
            message += ", which stays pending"
            notes.append(Problem(Code.PENDING_CHANGE, message, path, remedies=(Fix.APPLY.of(),)))
    return plan._replace(report=plan.report._replace(notes=notes, warnings=warnings))


def _pending_change(planner: Planner, slot: Slot, saved: Claim) -> Change | None:
    """From an entry of ours to what the saved manifest wants. One that has been edited does not say what was applied."""
    record = planner.ownership.owned.get(slot)
    if not record or record.role is not Role.ENTRY or slot.format == FOLDER:
        return None
    document = planner.baseline.snapshot.document(slot)
    seen = observe_value(document, slot, saved.value, record)
    if seen.found != seen.recorded or seen.found == seen.wanted:
        return None
    return explained(Change(Action.UPDATE, saved.label, slot.path), document, slot, saved.value, seen.own_keys)


def _origin_of(slot: Slot, claim: Claim, earlier: Claims, planner: Planner) -> Slot:
    """The entry that says what was applied. For a narrower layer's new copy of a global server, that is the global one."""
    label = claim.label
    is_copy = label.kind is Kind.SERVER and not planner.manifest.layer(label.layer).servers.defines(label.name)
    if slot in planner.ownership.owned or not is_copy:
        return slot
    wider = label._replace(layer=GLOBAL)
    return next(
        (one for one, saved in earlier.by_slot.items() if (saved.label, saved.role) == (wider, Role.ENTRY)), slot
    )


def _differing(change: Change) -> list[str]:
    before, after = change.shown or (None, None)
    return differing(before, after) if before and after else []


def _is_switch(field: str) -> bool:
    """An agent may keep its switch among its own keys."""
    return field in _SWITCHES or (field.startswith("extra.") and field.rpartition(".")[2] in _SWITCHES)


def _fields_by_server(pending: _Pending) -> dict[str, str]:
    """Without the keys inside a field, since a slip can make a variable's name the secret."""
    fields: dict[str, set[str]] = {}
    for change, names in pending:
        fields.setdefault(change.label.name, set()).update(name.partition(".")[0] for name in names)
    return {server: ", ".join(sorted(names)) for server, names in fields.items()}


class _Applied(AsApplied):
    """The servers of these changes as their entries have them, and each skill with the content that it has."""

    def __init__(self, pending: _Pending, own_fields: Sequence[str]) -> None:
        self._pending, self._own_fields = pending, own_fields
        self.with_pending_tools: _Pending = []
        self.still_pending: _Pending = []
        """Once it has been planned: what that plan would apply beside the switch."""

    def narrow(self, own: Slots, earlier: Claims | None, planner: Planner) -> None:
        earlier = earlier or planner.claims
        keep_applied_content(own, earlier, planner)
        for slot, claim in own.items():
            if claim and claim.value:
                self._look_at(_origin_of(slot, claim, earlier, planner), claim, earlier, planner)

    def _look_at(self, slot: Slot, claim: Claim, earlier: Claims, planner: Planner) -> None:
        saved = earlier.by_slot.get(slot)  # there is none for a server that has been switched off by hand
        change = _pending_change(planner, slot, saved if saved and saved.value else claim)
        if change and (fields := self._unreviewed(change)):
            self.still_pending.append((change, fields))
        if change and saved and "tools" in self._own_fields and "tools" in _differing(change):
            self.with_pending_tools.append((change, ["tools"]))

    def _unreviewed(self, change: Change) -> list[str]:
        return [field for field in _differing(change) if field not in self._own_fields and not _is_switch(field)]

    def manifest(self, manifest: Manifest) -> Manifest:
        for change, fields in self._pending:
            manifest = _as_applied(manifest, change, fields)
        return manifest


def _as_applied(manifest: Manifest, change: Change, fields: Sequence[str]) -> Manifest:
    """The manifest with a definition of its own for this entry's agent, which has these fields as the entry does."""
    agent, layer_id, _, name = change.label
    applied, bridged = lifted(Server.from_fields(change.before or {}), agent, spec_of(agent).entries)
    changed = {field.split(".")[1] for field in fields if field.startswith("secrets.")} & variables_of(applied)
    secrets = _with_secrets(manifest.secrets, bridged.recipe.secrets if bridged else {}, changed)
    layer = manifest.layer(layer_id if manifest.layer(layer_id).servers.defines(name) else GLOBAL)
    rules: list[Rule] = []
    for rule in layer.servers.all:
        agents = manifest.agents if rule.agents is None else rule.agents
        if rule.server and rule.name == name and agent in agents:
            server = _with_fields(rule.server, applied, agent, fields)
            rules.append(rule._replace(agents=tuple(one for one in agents if one != agent)))
            rules.append(rule._replace(agents=(agent,), server=server, tools=server.tools))
        else:
            rules.append(rule)
    return _with_layer(manifest._replace(secrets=secrets), layer._replace(servers=Rules(rules)))


def _with_secrets(secrets: Mapping[str, Secret], applied: Mapping[str, Secret], changed: set[str]) -> dict[str, Secret]:
    kept = {name: secret for name, secret in secrets.items() if name not in changed}
    return kept | {name: secret for name, secret in applied.items() if name in changed}


def _with_fields(server: Server, applied: Server, agent: str, fields: Sequence[str]) -> Server:
    own_keys = {key: value for key, value in applied.extra.get(agent, {}).items() if key not in _SWITCHES}
    taken = {field.partition(".")[0] for field in fields}
    theirs = applied._replace(extra={agent: own_keys}).fields()
    kept = {key: value for key, value in server.fields().items() if key not in taken}
    return Server.from_fields(kept | {key: value for key, value in theirs.items() if key in taken})


def _with_layer(manifest: Manifest, layer: Layer) -> Manifest:
    if layer.id == GLOBAL:
        return manifest._replace(base=layer)
    if layer.id.profile:
        return manifest._replace(profiles={**manifest.profiles, layer.id.key: layer})
    return manifest._replace(projects={**manifest.projects, layer.id.key: layer})
