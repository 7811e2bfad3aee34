"""A source's skills under the names that a manifest has for them, where those are not the source's own."""

from collections.abc import Iterable, Mapping
from functools import partial

from reconciler.core.layers import Kind, is_glob
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import SKILL_FILE, File, Files, Skill, slug
from reconciler.disk.skill_files import content_of, files_of
from reconciler.formats.frontmatter import read_metadata, with_keys
from reconciler.formats.text import decode
from reconciler.manifest.lockfile import Pin
from reconciler.manifest.model import Manifest
from reconciler.sources.kind import Offer, SourceRequest

Renames = Mapping[str, str]
"""By the source's name for a skill, the manifest's."""


def offered_name(name: str, skills: Mapping[str, Skill]) -> str | None:
    """The source's name for the skill that is meant by `name`, which may be the odd one in its frontmatter."""
    if name in skills:
        return name
    odd = ((known, skill.metadata.alias) for known, skill in skills.items())
    return next((known for known, alias in odd if alias and name in (alias, slug(alias))), None)


def renames_for(manifest: Manifest, source: str, skills: Mapping[str, Skill]) -> Renames:
    """Those of `as`, and those of rules that call a skill by an odd name."""
    given = manifest.renames.get(source, {})
    named = {rule.name for rule in manifest.rules(Kind.SKILL) if rule.source == source and not is_glob(rule.name)}
    wanted = {name: name for name in sorted(named.difference(given.values()))} | dict(given)
    found = ((offered_name(old, skills), new) for old, new in wanted.items())
    return {old: new for old, new in found if old and old != new}


def renamed_request(request: SourceRequest, renames: Renames) -> SourceRequest:
    """The request in the source's own terms."""
    back = {new: old for old, new in renames.items()}
    return request._replace(
        chooses=lambda name, listed: request.chooses(renames.get(name, name), listed),
        pins={name: _renamed_pin(pin, back) for name, pin in request.pins.items()},
        only=request.only and {back.get(name, name) for name in request.only},
    )


def renamed_offer(manifest: Manifest, source: str, offer: Offer, renames: Renames) -> Offer:
    """The offer in the manifest's terms."""
    given = manifest.renames.get(source, {}).values()
    _refuse_taken_names(manifest, source, [renames.get(name, name) for name in offer.skills], renames.values())
    skills = {name: skill for name, skill in offer.skills.items() if name not in renames}
    for old, new in renames.items():
        skill = offer.skills[old]
        skills[new] = (
            _rewritten(skill, new) if new in given else skill._replace(metadata=skill.metadata._replace(name=new))
        )
    return offer._replace(
        skills=skills,
        pin=offer.pin and _renamed_pin(offer.pin, renames),
        repositories={renames.get(name, name): url for name, url in offer.repositories.items()},
        missing=[part._replace(skills=[renames.get(name, name) for name in part.skills]) for part in offer.missing],
    )


def _refuse_taken_names(manifest: Manifest, source: str, names: list[str], new_names: Iterable[str]) -> None:
    for name in new_names:
        if names.count(name) > 1:
            rule = next(rule for rule in manifest.rules(Kind.SKILL) if (rule.source, rule.name) == (source, name))
            message = f"source {source} would have two skills named {name}"
            raise Failure(*manifest.problem(Code.CLASH, rule, message, "Give `as` another name."))


def _renamed_pin(pin: Pin, renames: Renames) -> Pin:
    renamed = pin.copy()
    renamed["skills"] = {name: locked for name, locked in pin["skills"].items() if name not in renames}
    renamed["skills"] |= {new: pin["skills"][old] for old, new in renames.items() if old in pin["skills"]}
    return renamed


def _rewritten(skill: Skill, name: str) -> Skill:
    """The skill with another name in its frontmatter. One that cannot have that goes to no agent."""
    if not skill.metadata.can_be_rewritten:
        return skill._replace(metadata=skill.metadata._replace(name=name, failed={}))
    text = _files_named(skill, name)[SKILL_FILE]
    metadata = read_metadata(content_of(text), skill.file, name)._replace(original_name=skill.name)
    return skill._replace(metadata=metadata, listed=partial(_files_named, skill, name))


def _files_named(skill: Skill, name: str) -> Files:
    files = files_of(skill)
    with located(skill.file):
        text = with_keys(decode(content_of(files[SKILL_FILE])), {"name": name})
    return files | {SKILL_FILE: File.of_text(text, like=files[SKILL_FILE])}
