"""The screens, in the order of their tabs."""

from reconciler.web.screens import skills

SCREENS = (skills.screen,)
