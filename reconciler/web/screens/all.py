"""The screens, in the order of their tabs."""

from reconciler.web import proposals
from reconciler.web.screens import (
    changes,
    cost,
    find,
    secret,
    server,
    server_form,
    servers,
    sign_in,
    skill,
    skill_form,
    skills,
    switches,
    welcome,
)

SCREENS = (
    *(one.screen for one in (skills, servers, find, changes, cost)),
    *(one.screen for one in (welcome, skill, skill_form, server, server_form, secret, sign_in, switches, proposals)),
)
