"""The quick panel: the switches of one conversation, or of its project."""

from collections.abc import Sequence

from starlette.responses import Response

from reconciler.core.layers import Kind
from reconciler.core.masking import printable
from reconciler.core.problems import Code, Failure
from reconciler.ops.conversation_changes import (
    AddTemporarySkill,
    ConversationChange,
    Inherit,
    NeedsConsent,
    change_conversation,
)
from reconciler.ops.conversation_choices import ListChoices, ProjectToggle
from reconciler.ops.conversation_toggle import ToggleInConversation
from reconciler.ops.list import SearchWords
from reconciler.ops.toggle import Toggle
from reconciler.render.facts import fact_lines
from reconciler.render.problems import worded
from reconciler.web.hosted.agent import HostAgent
from reconciler.web.problems import notices
from reconciler.web.proposals import at_once
from reconciler.web.visit import Screen, Visit

MOST_SHOWN = 60
"""Of each kind. A search finds the others."""


def conversation_screen(agent: HostAgent) -> Screen:
    screen = Screen()

    def change(visit: Visit, wanted: ConversationChange) -> Sequence[str]:
        conversation = agent.conversation(visit.text("id"))
        return change_conversation(agent.workspace_of(conversation), conversation, wanted)

    @screen.get("conversation")
    def show(visit: Visit) -> Response:
        id, of_project = visit.text("id"), visit.text("scope") == "project"
        listed, connections, problems = None, {}, []
        try:
            query = ListChoices(agent.conversation(id), of_project)
            words = SearchWords(visit.text("q"), visit.workspace.machine)
            listed = visit.ask(query, reuse_on="filter").mentioning(words)
            connections = agent.connections(None if of_project else id)
        except Failure as failure:  # shown in the page, which goes on asking
            problems = failure.problems
        values: dict[str, object] = {
            "listed": listed,
            "connections": connections,
            "notices": notices(visit, problems),
            "worded": worded,
        }
        values["is_damaged"] = any(problem.code is Code.DAMAGED_STATE for problem in problems)
        return visit.render("conversation.html", 200, of_project=of_project, most=MOST_SHOWN, **values)

    @screen.post("conversation-switch")
    def switch(visit: Visit) -> Response:
        names, on, kind = (visit.text("name"),), visit.text("on") == "on", _kind(visit)
        tools = tuple(visit.fields.getlist("tool"))
        if visit.text("scope") != "project":
            change(visit, ToggleInConversation(names, on, kind, tools))
            return Response(status_code=204)
        toggle = visit.ask(
            ProjectToggle(agent.conversation(visit.text("id")), Toggle(names, on, kind=kind, tools=tools))
        )
        what = f"{names[0]} ({', '.join(tools)})" if tools else names[0]
        title = visit.t("Switch {name} on", name=what) if on else visit.t("Switch {name} off", name=what)
        return at_once(visit, toggle, title)

    @screen.post("conversation-inherit")
    def inherit(visit: Visit) -> Response:
        change(visit, Inherit((visit.text("name"),), _kind(visit)) if visit.text("name") else Inherit())
        return Response(status_code=204)

    @screen.post("conversation-take")
    def take(visit: Visit) -> Response:
        if not visit.text("target"):
            raise Failure(Code.USAGE, "name one skill, as SOURCE@SKILL")
        try:
            [name] = change(visit, AddTemporarySkill(visit.text("target"), visit.text("accepted")))
        except NeedsConsent as skill:
            return visit.render("conversation_facts.html", skill=skill, facts=map(printable, fact_lines(skill.facts)))
        return visit.render("conversation_added.html", name=name)

    return screen


def _kind(visit: Visit) -> Kind | None:
    return next((kind for kind in Kind if kind == visit.text("kind")), None)
