"""The origin of a git clone, read from its own files."""

from contextlib import suppress

from dulwich.config import ConfigFile
from dulwich.errors import PackedRefsException
from dulwich.refs import HEADREF, DiskRefsContainer, Ref, SymrefLoop

from reconciler.disk.repositories import common_git_folder, git_folder

_BRANCH = b"ref: refs/heads/"


def origin_of_clone(repository: str) -> tuple[str, str] | None:
    """The address that it follows, and the commit that it stands at. None if it has no remote, or cannot be read."""
    with suppress(OSError, KeyError, ValueError, PackedRefsException, SymrefLoop):
        common = common_git_folder(repository)
        refs = DiskRefsContainer(common, git_folder(repository))
        with open(f"{common}/config", "rb") as file:
            config = ConfigFile.from_file(file)
        head, commit = refs.read_ref(HEADREF) or b"", refs[HEADREF].decode()
        section = (b"branch", head.removeprefix(_BRANCH))
        remote = _setting(config, section, b"remote") or b"origin"
        url = config.get((b"remote", remote), b"url").decode()
        if not head.startswith(_BRANCH):
            return f"{url}#{commit}", commit
        branch = _setting(config, section, b"merge").removeprefix(b"refs/heads/")
        default = refs.read_ref(Ref(b"refs/remotes/%b/HEAD" % remote))
        is_default = not branch or default == b"ref: refs/remotes/%b/%b" % (remote, branch)
        return (url if is_default else f"{url}#{branch.decode()}"), commit
    return None


def _setting(config: ConfigFile, section: tuple[bytes, bytes], name: bytes) -> bytes:
    with suppress(KeyError):
        return config.get(section, name)
    return b""
