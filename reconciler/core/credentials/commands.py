"""The grammar of command lines: which words are flags, which are their values, and which say what runs."""

from collections.abc import Sequence

from reconciler.core.credentials.names import Role, is_name, names_code, role_of, secret_name
from reconciler.core.credentials.pieces import Piece
from reconciler.core.credentials.shapes import is_port
from reconciler.core.credentials.words import is_jargon, pattern, word_set

_SHELLS = word_set("sh bash zsh dash ash fish cmd powershell pwsh")
_INTERPRETERS = word_set("python py node deno bun ruby perl php java dotnet tsx ts-node")
_PACKAGE_RUNNERS = word_set("npx bunx pnpx npm pnpm yarn uvx uv pipx dnx poetry pdm go cargo nix jbang")
_REMOTE_RUNNERS = word_set("docker podman nerdctl kubectl ssh wsl conda mise asdf direnv")
_WRAPPERS = word_set("env exec sudo doas nohup nice timeout xargs eval command cross-env dotenv sshpass")
_LAUNCHERS = _SHELLS | _INTERPRETERS | _PACKAGE_RUNNERS | _REMOTE_RUNNERS | _WRAPPERS
_SUBCOMMANDS = word_set("run exec dlx x tool compose container -- /c /k /d /s")
_LAUNCHER_SWITCHES = word_set(
    "-y --yes -i -t -it -d -P --rm --init -q --quiet --silent -m -jar -A --no-cache --frozen --isolated --bun"
)
_FLAGS_WITH_VALUES = (("ssh", "-i"), ("wsl", "-d"), ("uvx", "-i"))
_CODE_FLAGS = word_set("-c -e -p -r --eval --print")
_VARIABLE_FLAGS = word_set("-e --env --set-env --build-arg")
_PAIR_FLAGS = _VARIABLE_FLAGS | word_set("-H --header --headers")
_LOGIN_FLAGS = word_set("-u -U --user --username --login --proxy-user")
_LONG_LOGIN_FLAGS = word_set("pw pwd pass passwd password passphrase username")
_FLAG_ROLES = {
    **dict.fromkeys(word_set("--package --from --with --spec --python --require --import --entrypoint"), Role.PROGRAM),
    **dict.fromkeys(_LOGIN_FLAGS, Role.LOGIN),
    **dict.fromkeys(word_set("-p -P -k -t -a -w"), Role.SUSPECT),
    **dict.fromkeys(word_set("-h -d -D -X -XX"), Role.SETTING),
}
_SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".rb", ".jar", ".exe")
_PASSWORD_FLAGS = {
    **dict.fromkeys(("mysql", "mysqldump", "mariadb", "mongo", "mongosh", "sshpass", "cypher-shell", "cqlsh"), "-p"),
    **dict.fromkeys(("sqlcmd", "bcp", "mosquitto_sub", "mosquitto_pub"), "-P"),
    **dict.fromkeys(("redis-cli", "valkey-cli"), "-a"),
    "ldapsearch": "-w",
}
_SHELL_WORD = r"""(?s)(?:[^\s;&|()<>`'"\\]++|\\.?|'[^']*+'?|"(?:[^"\\]++|\\.?)*+"?)++|[;&|()`\n]"""
_OPERATORS = frozenset(";&|()`\n")


def split_words(words: Sequence[Piece], *, has_command: bool) -> list[Piece]:
    """For each word of a command line, the part of it that is left to judge."""
    line = _CommandLine({word.text for word in words}, awaits_program=has_command)
    return [line.read(word) for word in words]


def split_script(piece: Piece, *, has_command: bool = True) -> list[Piece]:
    """The words of every command in a shell's command line."""
    pieces: list[Piece] = []
    words: list[Piece] = []
    for token in pattern(_SHELL_WORD).finditer(piece.text):
        word = piece.part(*token.span(), Role.UNKNOWN)._replace(name="")
        if token[0] in _OPERATORS:
            pieces += split_words(words, has_command=has_command)
            words = []
        elif _has_substitution(token[0]):
            # What is substituted is a command, and no name beside it may hide that.
            pieces += [word.part(*text.span(), Role.SCRIPT) for text in pattern(r'[^"]+').finditer(token[0])]
            words.append(word.part(0, 0))
        else:
            words.append(unquoted(word))
    return pieces + split_words(words, has_command=has_command)


def _has_substitution(word: str) -> bool:
    return '"' in word and ("$(" in word or "`" in word)


def unquoted(piece: Piece) -> Piece:
    """The piece without the quotes around it."""
    text = piece.text
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return piece
    has_inner_quote = text[0] in text[1:-1].replace('\\"', "")
    return piece if has_inner_quote else piece.part(1, -1)


def is_launcher(word: str) -> bool:
    """Whether this program runs another that its arguments name."""
    return _program_name(word) in _LAUNCHERS


def _program_name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    return name.removesuffix(".exe").removesuffix(".cmd").rstrip("0123456789.")


class _CommandLine:
    """A reader of one command's words, which remembers what the earlier ones make of the next."""

    def __init__(self, all_words: set[str], *, awaits_program: bool) -> None:
        self.all_words = all_words
        self.program = ""
        self.awaits_program = awaits_program
        """The words so far only launch something that is still to be named."""
        self.may_run_more = False
        """Any further word may be a command, as after `--` or a container's image."""
        self.flag = ""
        """The flag that may take the next word as its value."""

    def read(self, word: Piece) -> Piece:
        """The part of the next word that is left to judge."""
        flag, self.flag = self.flag, ""
        if self.awaits_program:
            word = word._replace(executed=True)
        if flag and self._takes(flag, word.text):
            return self._value(flag, word)
        if word.text == "--":
            self.may_run_more = True
        elif word.text.startswith("-") or self._is_windows_option(word.text):
            return self._option(word)
        return self._operand(word)

    def _takes(self, flag: str, text: str) -> bool:
        if not text.startswith("-"):
            return not self._is_windows_option(text)
        is_flag = pattern(r"--[a-z][\w.-]*(?:=.*)?|--?[A-Za-z]?").fullmatch(text) or is_jargon(text)
        return not is_flag and self._role_after(flag, text) in (Role.SECRET, Role.SUSPECT)

    @staticmethod
    def _is_windows_option(text: str) -> bool:
        name, colon, _ = text.partition(":")
        return bool(colon) and name.startswith("/") and name[1:].isalpha() and secret_name(name)

    def _option(self, word: Piece) -> Piece:
        """A flag, alone or with its value attached."""
        text = word.text
        name = pattern(r"[-/]-?[A-Za-z][\w.-]*+(?=[=:]|$)").match(text)
        if name and not self._has_attached_value(name[0]):
            if name.end() < len(text):
                return self._value(name[0], word.part(name.end() + 1), attached=True)
            self.flag = "" if self._is_switch(text) else text
            return word.part(0, role=Role.SETTING)
        if text[1:2].isalpha():
            return self._value(text[:2], word.part(2), attached=True)
        return word

    def _has_attached_value(self, name: str) -> bool:
        """`-pPASS` and `-n5` have one. `-port` and `-password` are long flags with one dash."""
        if len(name) <= 2 or name.startswith(("--", "/")):
            return False
        if _PASSWORD_FLAGS.get(self.program) == name[:2]:
            return True
        if name[:2] in ("-p", "-P", "-u"):
            return not (is_jargon(name) or name[1:].lower() in _LONG_LOGIN_FLAGS)
        return any(map(str.isdigit, name)) and not secret_name(name)

    def _is_switch(self, flag: str) -> bool:
        """Whether a launcher's flag takes no value, or takes the program itself."""
        if not self.awaits_program or (self.program, flag) in _FLAGS_WITH_VALUES:
            return False
        if self.program in _SHELLS or (flag == "-u" and self.program in _INTERPRETERS):
            return True
        return flag in _LAUNCHER_SWITCHES

    def _value(self, flag: str, word: Piece, *, attached: bool = False) -> Piece:
        """The value of a flag."""
        variable = _variable(word) if flag in _VARIABLE_FLAGS else None
        role = self._role_after(flag, word.text)
        if role is Role.CODE:
            self.awaits_program = False
        elif variable:
            return variable
        elif flag in _PAIR_FLAGS and not self.awaits_program and is_name(word.text):
            self.flag = word.text  # as in `--headers Authorization VALUE`
        elif role is Role.SECRET and not attached and self._could_be_package(word.text):
            role = Role.SUSPECT
        could_be_script = flag in ("-c", "-e") and " " in word.text
        return Piece(word.text, word.start, role, flag, executed=word.executed or could_be_script or names_code(flag))

    def _could_be_package(self, text: str) -> bool:
        """A runner takes a flag that it does not know for a switch, and runs the next word."""
        is_runner = self.awaits_program and self.program in _PACKAGE_RUNNERS
        return is_runner and bool(pattern(r"[a-z@][a-z0-9@/._-]*").fullmatch(text))

    def _role_after(self, flag: str, text: str) -> Role:
        if _PASSWORD_FLAGS.get(self.program) == flag:
            return Role.SECRET
        if self.awaits_program:
            return self._role_for_launcher(flag) or _FLAG_ROLES.get(flag) or role_of(flag)
        if flag == "-p" and self._is_password_of_login(text):
            return Role.SECRET
        return _FLAG_ROLES.get(flag) or role_of(flag)

    def _role_for_launcher(self, flag: str) -> Role | None:
        if self.program in _INTERPRETERS and flag in _CODE_FLAGS:
            return Role.CODE if flag != "-r" or self.program == "php" else Role.PROGRAM
        return Role.PROGRAM if self.program in _PACKAGE_RUNNERS and flag == "-p" else None

    def _is_password_of_login(self, text: str) -> bool:
        """Beside a user, `-p` gives the password, unless it could be the port and no other flag gives that."""
        if self.all_words.isdisjoint(_LOGIN_FLAGS):
            return False
        return not is_port(text) or not self.all_words.isdisjoint(("-P", "--port"))

    def _operand(self, word: Piece) -> Piece:
        """A word that follows no flag."""
        text = word.text
        if variable := self._assignment(word):
            return variable
        if self.awaits_program and (text in _SUBCOMMANDS or text.rstrip("sm").isdigit()):
            return word
        if self.awaits_program or is_launcher(text) or text in _PASSWORD_FLAGS:
            return self._program(word)
        return word._replace(executed=True) if self.may_run_more or text.endswith(_SCRIPT_SUFFIXES) else word

    def _assignment(self, word: Piece) -> Piece | None:
        """`NAME=value`, unless it is the start of a whole command line that is given as one word."""
        if "=" not in word.text or self.program in _SHELLS or (self.may_run_more and " " in word.text):
            return None
        variable = _variable(word)
        if variable and word.executed and not self.awaits_program:
            return variable._replace(executed=True)
        return variable

    def _program(self, word: Piece) -> Piece:
        role = Role.SCRIPT if self.program in _SHELLS else Role.PROGRAM
        self.may_run_more = self.may_run_more or self.program in _REMOTE_RUNNERS
        self.program = _program_name(word.text)
        self.awaits_program = self.program in _LAUNCHERS
        return Piece(word.text, word.start, role, executed=True)


def _variable(word: Piece) -> Piece | None:
    """The value of `NAME=value`, which has no other end than the word's own, unless it is a connection string."""
    assignment = pattern(r"([A-Z_][A-Z0-9_]*|[a-z_]+(?==[^=]*$))=(?!=)").match(word.text)
    if not assignment or pattern(r";[\w ]+=").search(word.text):
        return None
    return word.value_of(assignment[1], assignment.end())._replace(executed=names_code(assignment[1]))
