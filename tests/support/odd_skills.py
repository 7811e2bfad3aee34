"""Skills on which the agents disagree, by folder."""

from support.home import corpus_files

_ABOUT = "description: About it.\n"
_NAMES = {
    "notes": "Release Notes",
    "review": "team:review",
    "my_skill": "my_skill",
    "笔记": "笔记",
    "climber": "../a/b",
    "number": "123",
    "listed": "[a]",
    "longest": "a" * 64,
    "too-long": "b" * 65,
    ".hidden": "hidden",
    "node_modules": "modules",
}
_KEYS = {
    "no-description": "",
    "empty-description": "description: ''\n",
    "list-description": "description: [a, b]\n",
    "colon": "description: Use when: x\n",
    "colon-and-flag": "description: Use when: x\nuser-invocable: false\n",
    "colon-over-lines": "description: Use when: x\n  and more\n",
    "backtick": "description: `a` b\n",
    "open-quote": 'description: "open\n',
    "hint": _ABOUT + "argument-hint: [a] [b]\n",
    "repeated": _ABOUT + "a: 1\na: 2\n",
    "two-descriptions": _ABOUT * 2,
    "text-metadata": _ABOUT + "metadata: x\n",
    "camel": _ABOUT + "userInvocable: false\n",
    "maybe": _ABOUT + "user-invocable: maybe\n",
    "words": _ABOUT + "just words\nuser-invocable: false\n",
    "synced": _ABOUT,
}
ODD_SKILLS = {
    **{folder: f"---\nname: {name}\n{_ABOUT}---\n".encode() for folder, name in _NAMES.items()},
    **{folder: f"---\nname: {folder}\n{keys}---\n".encode() for folder, keys in _KEYS.items()},
    "nameless": f"---\n{_ABOUT}---\n".encode(),
    "padded": f"--- \nname: padded\n{_ABOUT}--- \n".encode(),
    "endless": f"---\nname: endless\n{_ABOUT}".encode(),
    "latin": f"---\nname: latin\n{_ABOUT}---\n\xe9\n".encode("latin-1"),
}


def every_skill():
    """With our awkward files, and other people's real ones where they are present."""
    return ODD_SKILLS | {path.stem: path.read_bytes() for path in corpus_files("skills/*.md")}


def write_skills(home, root, skills):
    for folder, text in skills.items():
        home.write(f"{root}/{folder}/SKILL.md", text)
