"""The list from which the user picks some of a large source's skills."""

import click

from reconciler import ops
from reconciler.cli.workspace import current_workspace
from reconciler.ops.browse import Browse
from reconciler.render.contents import choice_titles

MANY = 10
"""A source with more skills than this is not added whole without asking."""


def choose_skills(target: str) -> tuple[str, ...]:
    """The `@SKILL` of each that is chosen. Empty if there is nothing to choose, and so the target stands as it is."""
    contents = ops.ask(current_workspace(), Browse(target, sizes=False))
    if not contents or len(contents.skills) <= MANY:
        return ()
    import questionary

    choices = [questionary.Choice(title, f"@{name}") for name, title in choice_titles(contents).items()]
    chosen = questionary.checkbox(
        f"Which of the {len(contents.skills)} skills?",
        choices,
        instruction="(type to search, space to choose, enter when done)",
        validate=lambda picked: bool(picked) or "Choose one with space, or leave with Ctrl-C.",
        use_search_filter=True,
        use_jk_keys=False,
        erase_when_done=True,
    ).ask(kbi_msg="")
    if not chosen:
        raise click.Abort
    return tuple(chosen)
