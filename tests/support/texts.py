"""Strategies for YAML, JSON and TOML as people write them."""

import json

from hypothesis import strategies as st

CLIENT = "@deepseek-ai/dsh-mcp-client"
_SIGNS = [*"\"'`\\${}[]#:,&*!|>%@-?=~ \t\n\r", "\x00", "\x7f", "\x85", "\xa0", "\u2028", "\ufeff", "中", "😀"]
_WORDS = ["a", "yes", "Off", "null", "08", "1e3", "0x1F", ".5", "---", "...", ": ", " #", "${A}", "//", "/*", "*/"]
TRAPS = _WORDS + _SIGNS
awkward = st.lists(st.sampled_from(TRAPS), max_size=5).map("".join) | st.text(max_size=8)
scalars = awkward | st.booleans() | st.integers(-9, 9)
keys = st.sampled_from(["a", "b", "c", "d e", "f.g", "中"])


def values(leaves=scalars, names=keys):
    return st.recursive(leaves, lambda v: st.lists(v, max_size=3) | st.dictionaries(names, v, max_size=3), max_leaves=6)


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(item in rest for item in part)


def only_adds_lines(before, after, commas=False):
    def lines(text):
        return [line.removesuffix("," * commas) for line in text.removeprefix("\ufeff").splitlines()]

    return is_subsequence(lines(before), lines(after))


class Writer:
    def __init__(self, draw):
        self.draw, self.count = draw, 0

    def pick(self, *options):
        return options[self.draw(st.integers(0, len(options) - 1))]

    def note(self):
        """Each comment differs from the others, so that a test can tell which one went."""
        self.count += 1
        return f"note{self.count}." + self.pick("", " a: [b], &c !d", " 中😀 \"'}", " ####")

    def comment(self):
        return self.pick("", "", "", " ") + (f" # {self.note()}" if self.pick(False, False, True) else "")

    def filler(self):
        kind = self.pick("", "", "", "\n", "#")
        return f"{' ' * self.pick(0, 2, 9)}# {self.note()}\n" if kind == "#" else kind

    def saved(self, text):
        text = text.removesuffix(self.pick("", "", "\n"))
        return self.pick("", "", "\ufeff") + text.replace("\n", self.pick("\n", "\n", "\r\n"))


class YamlWriter(Writer):
    """`...` stands for any value: the writer picks one, which may be a block scalar, an alias or nothing."""

    def __init__(self, draw, aliases=True):
        super().__init__(draw)
        self.aliases, self.anchors = aliases, []

    def anchor(self):
        if not self.aliases or self.pick(*[True] * 7, False):
            return ""
        self.count += 1
        return f" &a{self.count}"

    def scalar(self, value):
        if value is ...:
            return self.pick(
                "x", "'a: b'", '"#"', "1", "中😀", '!!js "a ? b : c"', *(f"*{a} " for a in self.anchors[:1])
            )
        if isinstance(value, bool):
            return self.pick(str(value).lower(), str(value), str(value).upper())
        return self.pick(*[value] * value[0].isalpha(), f'"{value}"', f"'{value}'")

    def flow(self, value, indent):
        if not isinstance(value, dict | list):
            return self.scalar(value)
        broken = self.pick(False, False, True)

        def gap(usual):
            return f"{self.comment()}\n{indent} " if broken and self.pick(True, True, False) else usual

        pad = self.pick("", " ")
        text = gap(pad)
        for index, key in enumerate(value if isinstance(value, dict) else range(len(value))):
            text += "," + gap(" ") if index else ""
            text += (f"{self.scalar(key)}: " if isinstance(value, dict) else "") + self.flow(value[key], indent + " ")
        text += (self.pick("", "", ",") if value else "") + gap(pad)
        return f"{{{text}}}" if isinstance(value, dict) else f"[{text}]"

    def after(self, value, indent, dash):
        """What follows a key's colon or a dash."""
        deeper = indent + self.pick("  ", "    ")
        anchor = self.anchor()
        if value is ... and (kind := self.pick("", "", "|", ">-", "|+", "empty", "wrapped")):
            text = {"empty": f"{self.comment()}\n", "wrapped": f" one\n{deeper}two{self.comment()}\n"}.get(kind)
            below = self.pick("", "\n", "#\n") if kind != "|+" else "\n#\n"
            text = text or f" {kind}{self.comment()}\n{deeper}- text\n\n{deeper}# text\n{below}"
        elif not isinstance(value, dict | list) or not value or self.pick(False, False, False, True):
            lead = self.pick(" ", " ", "   ", None) or f"{self.comment()}\n{deeper}"
            written = self.flow(value, deeper)
            anchor = "" if written.startswith("*") else anchor
            text = f"{lead}{written}{self.comment()}\n"
        elif dash and not anchor and self.pick(True, True, False):
            text = self.block(value, deeper, fill=False)[len(indent) + 1 :]
        else:
            level = self.pick(deeper, indent) if isinstance(value, list) and not dash else deeper
            text = f"{self.comment()}\n{self.block(value, level)}"
        self.anchors += [anchor[2:]] if anchor else []
        return anchor + text

    def block(self, value, indent, fill=True):
        text = ""
        for key in value if isinstance(value, dict) else range(len(value)):
            text += self.filler() if fill or text else ""
            lead = f"{self.scalar(key)}{self.pick('', '', ' ')}:" if isinstance(value, dict) else "-"
            text += indent + lead + self.after(value[key], indent, isinstance(value, list))
        return text

    def root(self, value):
        if value and self.pick(True, True, True, False):
            return self.filler() + self.block(value, self.pick("", "", "  ")) + self.filler()
        return f"{self.filler()}{self.flow(value, '')}{self.comment()}\n{self.filler()}"

    def document(self, value):
        return self.saved(self.pick("", "", "---\n") + self.root(value) + self.pick("", "", "", "...\n"))


@st.composite
def patches(draw, aliases=True, least=0):
    """Servers are named s0, s1, ... and overrides o0, o1, ..."""
    writer, entries, servers = YamlWriter(draw, aliases), [], 0
    for index in range(draw(st.integers(least, 3))):
        if index >= least and writer.pick(False, True):
            switch = writer.pick({"disabled": True}, {"disabled": False}, {"disabled": ...}, {})
            entries.append(writer.pick({"id": f"o{index}"} | switch, switch | {"id": f"o{index}"}) | {"config": ...})
            continue
        rows = []
        for _ in range(writer.pick(1, 1, 2)):
            config = {"serverName": f"s{servers}", "command": ...}
            config |= writer.pick({}, {"args": [..., ...]}, {"env": {"a": ..., "b": ...}}, {"args": [], "env": {}})
            row = {"id": f"r{servers}", "name": CLIENT, "config": config}
            rows.append(writer.pick(row, row, row | {"disabled": True}, {"disabled": ...} | row))
            servers += 1
        entries.append({"insert": writer.pick(rows, rows, [{"id": f"g{index}", "group": True, "config": rows}])})
    return writer.document(entries)


shapes = st.dictionaries(keys, values(st.just(...)), min_size=1, max_size=3)


@st.composite
def yaml_maps(draw):
    return YamlWriter(draw, aliases=False).document(draw(shapes))


@st.composite
def skills(draw):
    writer = YamlWriter(draw)
    data = {"name": "sample", "description": "About it", "metadata": draw(values(st.just(...)))}
    for key in ("disable-model-invocation", "user-invocable"):
        data |= writer.pick({}, {}, {key: True}, {key: False}, {key: "yes"}, {key: "OFF"})
    head = writer.root(dict(draw(st.permutations(list(data.items())))))
    return writer.saved(f"---\n{head}---\n" + writer.pick("", "Body.\n", "\n---\nuser-invocable: true\n---\n"))


class JsonWriter(Writer):
    def __init__(self, draw, comments, trailing_commas):
        super().__init__(draw)
        self.comments, self.trailing_commas = comments, trailing_commas
        self.step = self.pick("  ", "    ", "\t")

    def gap(self, usual):
        kind = self.pick("", "", "", "line", "block") if self.comments else ""
        if kind == "line" and "\n" in usual:
            return f"{self.pick(' ', usual)}// {self.note()}{usual}"
        return f" /* {self.note()} */{usual}" if kind == "block" else usual

    def value(self, value, indent):
        if not isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=self.pick(False, True))
        inner, pad = indent + self.step, self.pick(None, None, "", " ")
        first, between, last = (
            (f"\n{inner}", f"\n{inner}", f"\n{indent}") if pad is None else (pad, self.pick(" ", ""), pad)
        )
        text = ""
        for index, key in enumerate(value if isinstance(value, dict) else range(len(value))):
            text += self.pick(*["," + self.gap(between)] * 5, between + ", ") if index else self.gap(first)
            text += (f"{self.value(key, '')}: " if isinstance(value, dict) else "") + self.value(value[key], inner)
        text += (self.pick("", ",") if value and self.trailing_commas else "") + self.gap(last)
        return f"{{{text}}}" if isinstance(value, dict) else f"[{text}]"


tables = st.dictionaries(keys, values(), max_size=3)


@st.composite
def json_configs(draw, comments=False, trailing_commas=False):
    """The text, and the data that it stands for."""
    writer, data = JsonWriter(draw, comments, trailing_commas), draw(tables)
    if writer.pick(True, True, False):
        data["servers"] = draw(st.dictionaries(keys, tables, max_size=3))
    if writer.pick(False, True):
        data["off"] = draw(st.lists(keys, unique=True, max_size=3))
    data = dict(draw(st.permutations(list(data.items()))))
    return writer.saved(writer.gap("") + writer.value(data, "") + writer.gap("\n")), data


class TomlWriter(Writer):
    def key(self, *path):
        parts = [self.pick(*[key] * (key.isascii() and key.isalpha()), f'"{key}"', f"'{key}'") for key in path]
        return self.pick(".", ".", " . ").join(parts)

    def value(self, value):
        if isinstance(value, dict):
            pad = self.pick(" ", "")
            return "{" + pad + ", ".join(self.pairs((), value, inline=True)) + pad + "}"
        if isinstance(value, list):
            if self.pick(True, False):
                return "[" + ", ".join(map(self.value, value)) + "]"
            return "[\n" + "".join(f"  {self.value(item)},{self.comment()}\n" for item in value) + "]"
        if value is not ...:
            return json.dumps(value)
        strings = ('"a#\\"]"', "'C:\\'", '"""\n[x]\n# y ""\\\n"""""', "'''\n[[z]]\n'''")
        return self.pick("1", "true", "1_0.5e3", "-inf", "nan", "1979-05-27 07:32:00Z", *strings)

    def pairs(self, prefix, table, inline=False):
        for key, value in table.items():
            if isinstance(value, dict) and value and self.pick(False, True):
                yield from self.pairs((*prefix, key), value, inline)
            else:
                yield f"{self.key(*prefix, key)}{self.pick(' = ', '=')}{self.value(value)}"

    def sections(self, path, table, item=False):
        """The table's own lines, then those of each table below it that has a header."""
        own, below = {}, []
        for key, value in table.items():
            if isinstance(value, dict) and self.pick(True, True, False):
                below += self.sections((*path, key), value)
            elif isinstance(value, list) and value and all(isinstance(v, dict) for v in value) and self.pick(1, 1, 0):
                below.append("".join(text for v in value for text in self.sections((*path, key), v, item=True)))
            else:
                own[key] = value
        indent = self.pick("", "", "  ", "\t")
        text = "".join(f"{self.filler()}{indent}{pair}{self.comment()}\n" for pair in self.pairs((), own))
        if path and (item or own or not below or self.pick(False, True)):
            header = f"[[{self.key(*path)}]]" if item else f"[{self.key(*path)}]"
            text = f"{self.filler()}{header}{self.comment()}\n{text}"
        return [text, *below]


@st.composite
def toml_configs(draw):
    writer, any_table = TomlWriter(draw), st.dictionaries(keys, values(st.just(...)), max_size=2)
    data = draw(any_table)
    if writer.pick(True, True, False):
        data["servers"] = draw(st.dictionaries(keys, any_table, max_size=3))
    if writer.pick(False, True):
        items = [{"path": path, "enabled": False} for path in ("p", "q")[: writer.pick(0, 1, 2)]]
        data["skills"] = writer.pick({"config": items}, {"config": items, "a": ...}, {"a": ...}, {})
    top, *rest = writer.sections((), dict(draw(st.permutations(list(data.items())))))
    return writer.saved(top + "".join(draw(st.permutations(rest))) + writer.filler())
