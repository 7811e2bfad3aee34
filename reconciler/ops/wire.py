"""Requests as JSON, so that one can be previewed in one HTTP request and committed in the next."""

import json

from pydantic import TypeAdapter, ValidationError

from reconciler.core.problems import Code, Failure
from reconciler.ops.add import AddFromRegistry, AddServer
from reconciler.ops.add_skills import AddSkills
from reconciler.ops.apply import Apply
from reconciler.ops.destroy import Destroy
from reconciler.ops.edit import EditManifest, ForkSkill, SkillEdited
from reconciler.ops.forget import Forget
from reconciler.ops.group import EditGroup
from reconciler.ops.history import Purge
from reconciler.ops.import_ import Import
from reconciler.ops.init import Init
from reconciler.ops.move import Move
from reconciler.ops.new import New
from reconciler.ops.remove import Remove
from reconciler.ops.request import Request
from reconciler.ops.secret import RemoveSecret, SetSecret
from reconciler.ops.server_form import EditServer
from reconciler.ops.skill_form import SaveSkill
from reconciler.ops.toggle import Toggle
from reconciler.ops.undo import Undo
from reconciler.ops.update import Update
from reconciler.ops.use import Use

REQUESTS: dict[str, type[Request]] = {
    "add_server": AddServer,
    "add_skills": AddSkills,
    "add_from_registry": AddFromRegistry,
    "apply": Apply,
    "destroy": Destroy,
    "edit_manifest": EditManifest,
    "edit_server": EditServer,
    "fork_skill": ForkSkill,
    "forget": Forget,
    "group": EditGroup,
    "import": Import,
    "init": Init,
    "move": Move,
    "new": New,
    "purge": Purge,
    "remove": Remove,
    "remove_secret": RemoveSecret,
    "save_skill": SaveSkill,
    "set_secret": SetSecret,
    "skill_edited": SkillEdited,
    "toggle": Toggle,
    "undo": Undo,
    "update": Update,
    "use": Use,
}
_NAMES = {kind: name for name, kind in REQUESTS.items()}


def request_to_json(request: Request) -> str:
    fields = TypeAdapter(type(request)).dump_python(request, mode="json")
    return json.dumps({"operation": _NAMES[type(request)], "fields": fields})


def request_from_json(text: str) -> Request:
    """An error names the fields at fault, and never quotes a value."""
    try:
        data = json.loads(text)
        kind, fields = REQUESTS[data["operation"]], data["fields"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Failure(Code.USAGE, "this is not a request", hint=f"Name one of: {', '.join(REQUESTS)}.") from None
    try:
        return TypeAdapter(kind).validate_python(fields, extra="forbid")
    except ValidationError as error:
        places = ", ".join(".".join(map(str, one["loc"])) for one in error.errors())
        raise Failure(Code.USAGE, f"the request is not valid at: {places or 'its fields'}") from None
