"""Claims: what a manifest wants each slot to hold."""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from reconciler.core.layers import Kind, Label, Patterns
from reconciler.core.problems import Code, Problem
from reconciler.core.slots import Role, Slot


class InGit(Enum):
    """How a slot stands to the repository around it."""

    UNRELATED = auto()
    HIDDEN = auto()
    """It is ours alone, and stays out of `git status`."""
    SHAREABLE = auto()
    """It is in a project's file, which a team's manifest leaves to be committed and a personal one hides."""


class Claim(NamedTuple):
    """What one slot should hold, and for whom."""

    label: Label
    value: object
    """In the agent's own terms. None demands that the slot be empty, though it is not ours."""
    role: Role = Role.ENTRY
    detail: str = ""
    source: str | None = None
    in_git: InGit = InGit.UNRELATED
    holds_back: bool = False
    """The value switches the skill or server off, wholly or in part."""
    only_ours: bool = False
    """Only skillmcp makes such a thing, so one without a record is no original, unless it can have come through git."""
    guarded_recipe: str | None = None
    """The entry starts the bridge with this recipe, which gets its secrets only once it has been applied."""


class Claims:
    """All claims of one manifest, and the problems that came up in making them."""

    def __init__(self, overwrite: Patterns = Patterns(), released: Collection[Slot] = ()) -> None:
        self.overwrite = overwrite
        """What the user has agreed to take over."""
        self.released = released
        """Our entries that this operation stops managing, and leaves as they stand."""
        self.forgotten = Patterns()
        """The servers for which it does so, even those that it has only switched."""
        self.arriving_secrets: Collection[str] = ()
        """Those that this operation puts into the private store."""
        self.by_slot: dict[Slot, Claim] = {}
        self.agreed: set[Slot] = set()
        """Slots that may be taken over unasked, since the manifest has all that they hold."""
        self.given_up: dict[Slot, str] = {}
        """Why a slot of ours is no longer claimed, where the manifest does not show it."""
        self.supported: list[tuple[Slot, Slot]] = []
        """Pairs of a slot, and one that must be written whenever it is."""
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self.notes: list[Problem] = []

    def warn(self, kind: Kind, name: str, problem: Problem) -> None:
        """Of one skill or server."""
        self.warnings.append(problem.concerning(kind, name))

    def add(self, slot: Slot, claim: Claim) -> None:
        """A claim on a slot that is claimed already must agree with the first, unless one only wants it empty."""
        first = self.by_slot.setdefault(slot, claim)
        if first is claim or claim.value is None:
            return
        if first.value is None:
            self.by_slot[slot] = claim
        elif first.value != claim.value:
            wanting = " and ".join(f"{one.label.agent} ({one.label.layer})" for one in (first, claim))
            message = f"{wanting} want different things for {claim.label.name}"
            hint = "Both read this one path, so give them the same setting in the manifest."
            self.errors.append(Problem(Code.CLASH, message, slot.path, hint=hint))
        elif first.in_git is InGit.UNRELATED:
            self.by_slot[slot] = first._replace(in_git=claim.in_git)
