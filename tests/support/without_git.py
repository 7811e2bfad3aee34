"""The commonest things that tests ask of git, done by dulwich, for a system that has no git program."""

import io
import stat

from dulwich import porcelain
from dulwich.errors import GitProtocolError
from dulwich.index import commit_tree
from dulwich.object_store import iter_tree_contents
from dulwich.objects import Blob, Commit
from dulwich.protocol import pkt_line
from dulwich.repo import Repo
from dulwich.server import DictBackend
from dulwich.web import make_wsgi_chain

from support.needs import require

_AUTHOR = b"test <test@example.com>"


def run(folder, arguments):
    """What git would print. Any other command skips the test."""
    match [word for word in arguments if word != "-q"]:
        case ["init"]:
            if not (folder / ".git").exists():
                Repo.init(str(folder), default_branch=b"main").close()
        case ["add", "." | "-A" | "--all"]:
            porcelain.add(folder)
        case ["commit", "-m" | "-qm" | "--message", message] | ["commit", "--allow-empty", _, message]:
            porcelain.commit(folder, message, author=_AUTHOR, committer=_AUTHOR)
        case ["rev-parse", "HEAD"]:
            with Repo(folder) as repo:
                return repo.head().decode() + "\n"
        case _:
            require("git")
    return ""


def create_bare(path):
    Repo.init_bare(str(path), default_branch=b"main").close()


def commit(path, branch, parent, changes):
    """`changes` has a mode and the bytes for each name, or None to delete a file or folder. Returns the commit's id."""
    with Repo(path) as repo:
        store = repo.object_store
        entries = iter_tree_contents(store, repo[parent.encode()].tree) if parent else ()
        files = {entry.path: (entry.sha, entry.mode) for entry in entries}
        for name, change in changes.items():
            files = {other: file for other, file in files.items() if not (other + b"/").startswith(name + b"/")}
            if change:
                mode, data = change
                blob = Blob.from_string(data)
                store.add_object(blob)
                files[name] = (blob.id if stat.S_ISREG(mode) or stat.S_ISLNK(mode) else data, mode)
        new = Commit()
        new.tree = commit_tree(store, [(name, *file) for name, file in files.items()])
        new.parents, new.message = [parent.encode()] if parent else [], b""
        new.author = new.committer = _AUTHOR
        new.author_time = new.commit_time = new.author_timezone = new.commit_timezone = 0
        store.add_object(new)
        repo.refs[f"refs/heads/{branch}".encode()] = new.id
        repo.refs[b"refs/keep/" + new.id] = new.id  # dulwich serves only what a ref names
        return new.id.decode()


def http_backend(root, request, body):
    """The status, headers and body that `git http-backend` would answer, given its CGI variables."""
    name = request["PATH_INFO"].removesuffix("/info/refs").removesuffix("/git-upload-pack")
    folders = [folder for folder in (root / name[1:], root / f"{name[1:]}.git") if (folder / "HEAD").is_file()]
    if not folders:
        return 404, {}, b""
    answer, head = io.BytesIO(), []

    def start_response(status, headers):
        head.extend((int(status[:3]), dict(headers)))
        return answer.write

    with Repo(folders[0]) as repo:
        variables = request | {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        try:
            answer.writelines(make_wsgi_chain(DictBackend({name: repo}))(variables, start_response))
        except GitProtocolError as refusal:
            answer.write(pkt_line(f"ERR {refusal}".encode()))
    return *head, answer.getvalue()
