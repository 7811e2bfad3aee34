"""`builtin`: the skills that skillmcp ships."""

import os

from reconciler.manifest.model import BUILTIN
from reconciler.sources.finder import folder_offer
from reconciler.sources.kind import Offer, SourceKind, SourceRequest


def _offer(request: SourceRequest) -> Offer:
    sources = os.path.dirname(os.path.dirname(__file__))
    return folder_offer(request, request.disk.real(os.path.join(sources, "builtin_skills")), copied=True)


KIND = SourceKind(
    accepts=lambda address: address == BUILTIN,
    offer=_offer,
    declared=lambda _typed, _manifest, _machine: (BUILTIN, BUILTIN),
    travels=lambda _address, _manifest, _machine: True,
)
