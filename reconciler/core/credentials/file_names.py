"""The names of files that exist to hold credentials. Every copied file is checked, so no pattern is used."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FOLDERS = _words(".ssh .aws .gnupg .kube .azure .gcloud .secrets .password-store .mcp-auth")
_NAMES = _words(
    """
    .netrc _netrc .npmrc .yarnrc.yml .pypirc .pgpass pgpass.conf .my.cnf .mylogin.cnf .htpasswd .dockercfg .s3cfg
    .boto .authinfo .dev.vars .flaskenv .terraformrc .databrickscfg auth.json kubeconfig rclone.conf
    """
)
_PREFIXES = (
    ".env.",
    ".env-",
    ".env_",
    ".envrc.",
    "env.local.",
    "credentials.",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
)
_SUFFIXES = _words("env pem key p8 p12 pfx ppk jks keystore keytab kdbx ovpn tfvars tfstate session")
_SECRET_WORDS = _words("credential credentials creds secret secrets token password passwords passwd cookies apikey")
_SECRET_PHRASES = ("api_key", "private_key", "access_key", "service_account", "serviceaccount", "storage_state")
_DATA_SUFFIXES = _words("json yaml yml toml ini cfg conf txt csv xml properties pickle pkl db dat local bak")
_SAMPLE_WORDS = _words("example examples sample template tmpl tpl dist schema pub")
_CODE_AND_DOC_SUFFIXES = _words("md mdx rst html py js mjs cjs ts tsx jsx go rs rb java php")


def is_secret_file(name: str) -> bool:
    """Whether a file with this name or path holds credentials. Samples, source code and documents do not."""
    *folders, base = name.lower().replace("\\", "/").split("/")
    base = base.strip("#~").removesuffix(".orig").removesuffix(".old").removesuffix(".swp")  # an editor's copy
    parent = folders[-1] if folders else ""
    if base in _NAMES or not _FOLDERS.isdisjoint(folders) or (parent, base) == (".docker", "config.json"):
        return True
    _, *suffixes = base.removeprefix(".").split(".")
    suffix = suffixes[-1] if suffixes else ""
    words = base.replace("-", "_").replace(".", "_").split("_")
    if suffix in _CODE_AND_DOC_SUFFIXES or not _SAMPLE_WORDS.isdisjoint(words):
        return False
    if not _SUFFIXES.isdisjoint(suffixes) or f"{base}.".startswith(_PREFIXES):
        return True
    return _is_data(suffix, parent) and _speaks_of_secrets(words)


def _is_data(suffix: str, parent: str) -> bool:
    return suffix in _DATA_SUFFIXES or (not suffix and parent not in ("scripts", "bin"))


def _speaks_of_secrets(words: list[str]) -> bool:
    joined = "_".join(words)
    return not _SECRET_WORDS.isdisjoint(words) or any(phrase in joined for phrase in _SECRET_PHRASES)
