"""What groups, exact names and globs come to together."""

import pytest

from reconciler.agents.registry import ROSTER
from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.core.skills import ON
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.load import load_manifest

MACHINE = Machine({}, "/home/me", "/home/me", "linux", "host")
G_ON, G_OFF = "groups: {g: {skills: [w/x]}}", "groups: {g: {skills: [w/x], enabled: off}}"
TWO = "groups: {g: {skills: [w/x]}, h: {skills: [x], enabled: off}}"


def load(*lines):
    return load_manifest("\n".join(["sources: {w: ./w}", *lines]) + "\n", "m.yaml", ROSTER)


@pytest.mark.parametrize(
    ("everywhere", "project", "state"),
    [
        (G_ON, "", "on"),
        (G_OFF, "", "off"),
        (G_OFF, "groups: {g: on}", "on"),
        (G_ON, "groups: {g: off}", "off"),
        (G_ON + "\nskills: {'*': off}", "", "on"),
        (G_OFF + "\nskills: {w/*: on}", "", "off"),
        (G_ON + "\nskills: {x: off}", "", "off"),
        (G_OFF + "\nskills: {x: on}", "", "on"),
        (G_ON, "skills: {'*': off}", "off"),
        (G_OFF, "skills: {'*': on}", "on"),
        (G_OFF + "\nskills: {x: off}", "groups: {g: on}", "on"),
        ("groups: {g: {skills: ['w/*']}}\nskills: {'x*': off}", "", "on"),
        # A map without `enabled` leaves on and off to the group, and its other keys hold.
        (G_OFF + "\nskills: {x: {model: off}}", "", "off"),
        (G_OFF + "\nskills: {x: {user: on}}", "", "off"),
        (G_OFF + "\nskills: {x: {model: off}}", "groups: {g: on}", "user only"),
        (G_OFF + "\nskills: {x: {model: off, enabled: on}}", "", "user only"),
        (G_ON + "\nskills: {w/*: {model: off}}", "", "user only"),
        (G_OFF, "skills: {w/x: {agents: dsh}}", "off"),
        (G_OFF + "\nskills: {w/x: {agents: claude}}", "groups: {g: on}", "off"),
        (G_ON + "\nskills: {w/x: {when: {os: windows}}}", "", "off"),
        # Two groups.
        (TWO, "", "on"),
        (TWO, "groups: {h: off}", "on"),
        (TWO, "groups: {g: off}", "off"),
        (TWO, "groups: {g: off, h: on}", "on"),
        # Conditions on a definition, and on a switch.
        ("groups: {g: {skills: w/x, agents: claude}}\nskills: {w/*: on}", "", "off"),
        ("groups: {g: {skills: w/x, agents: dsh}}", "", "on"),
        ("groups: {g: {skills: w/x, when: {os: windows}}}\nskills: {w/*: on}", "", "off"),
        (G_ON, "groups: {g: {enabled: off, agents: claude}}", "on"),
        (G_ON, "groups: {g: {enabled: off, agents: dsh}}", "off"),
        (G_OFF, "groups: {g: {skills: [y]}}", "off"),
    ],
)
def test_the_state_of_a_member_in_a_project(everywhere, project, state):
    manifest = load(everywhere, f"projects: {{p: {{{project}}}}}")
    setting = inherit([layer.skills for layer in manifest.stack(project="p")], "dsh", MACHINE, "x", "w")
    assert (str(setting.flags(ON)) if setting.definition else "off") == state


def test_a_renamed_member_follows_its_group_under_its_new_name():
    manifest = load(G_OFF, "skills: {w/x: {as: y}}")
    assert inherit([manifest.base.skills], "dsh", MACHINE, "y", "w").switch.group == "g"
    assert manifest.groups_of(Kind.SKILL, "y", "w") == ["g"]


def test_the_groups_of_a_thing_are_those_of_every_layer():
    manifest = load(TWO, "projects: {p: {groups: {i: {skills: ['*'], mcp: [x]}}}}")
    assert manifest.groups_of(Kind.SKILL, "x", "w") == ["g", "h", "i"]
    assert manifest.groups_of(Kind.SKILL, "x") == ["h", "i"]
    assert manifest.groups_of(Kind.SERVER, "x") == ["i"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "groups: {front: {mcp: [a]}}\nprojects: {p: {groups: {frnt: on}}}",
            "3: unknown group 'frnt'. Did you mean front",
        ),
        ("groups: {g: on}", "Give it `skills` or `mcp`"),
        ("groups: {g: {skills: [ww/x]}}", "unknown source 'ww'. Did you mean w"),
        ("groups: {g: {skill: [x]}}", "Did you mean skills"),
        ("groups: {g: [x]}", "must be on, off or a map"),
        ("groups: {'g*': {mcp: [a]}}", "cannot name a group"),
        ("groups: {g: {mcp: [{a: b}]}}", "must be text"),
        ("groups: {g: {mcp: [a], agents: clod}}", "unknown agent"),
        ("profiles: {web: {groups: {g: {skills: [x]}}}}", "only servers"),
    ],
)
def test_a_faulty_group_is_refused_on_its_line(text, message):
    with pytest.raises(Failure) as failure:
        load(text)
    assert message in str(failure.value)
