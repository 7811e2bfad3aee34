"""DeepSeek Harness. Its servers are rows of patch files, and it has no project layer for them."""

from reconciler.agents.agent import OwnCode
from reconciler.agents.spec import AgentSpec, EntryFormat, Environment, SkillRoots, SkillSupport
from reconciler.agents.specs.dsh.home import HOME_FOLDER
from reconciler.agents.specs.dsh.patch import Patch
from reconciler.agents.specs.dsh.plugins import DshPlugins
from reconciler.agents.specs.dsh.rows import DSH, TIMEOUT
from reconciler.agents.specs.dsh.servers import DshServers
from reconciler.agents.specs.dsh.skills import DshSkills
from reconciler.core.layers import Kind, LayerKind


def _listing() -> object:
    from reconciler.agents.specs.dsh.listing import LISTING

    return LISTING


SPEC = AgentSpec(
    name=DSH,
    title="dsh",
    listing=_listing,
    layers=tuple(LayerKind),
    own_files=r"\.ya?ml$",
    skills=SkillSupport(
        user=SkillRoots(
            f"{HOME_FOLDER}/skills", weaker=["${DSH_AGENTS_HOME:-~/.agents}/skills", "${DSH_BUNDLED_SKILL_DIR}"]
        ),
        project=SkillRoots(".dsh/skills", weaker=[".agents/skills"]),
        single_files=True,
        ignored_folders=(".system",),
        load_checks_are_exact=True,
        hides_by_stub=True,
    ),
    entries=EntryFormat(
        timeout_key=TIMEOUT.key,
        off=("disabled", True),
        condition_key="disabled",
        evaluates_js=True,
        name_pattern=r"[A-Za-z0-9_-]{1,32}",
    ),
    environment=Environment(
        file=f"{HOME_FOLDER}/.env",
        holds_secrets=True,
        reserved=r"(?i)(?:DSH|XDG|DYLD|LD|BASH|SSL_CERT|GIT_CONFIG|GIT_SSH)_.*|.*_(?:PROXY|OPTIONS|ASKPASS|CA_BUNDLE)"
        r"|(?:NODE_|PYTHON)?(?:PATH|HOME)|(?:GIT_)?(?:EDITOR|PAGER)|(?:SHELL|BASH)(?:OPTS)?|(?:PERL5|RUBY)(?:OPT|LIB)"
        r"|DEEPSEEK_\w*BASE_URL|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED|GIT_SSH|GIT_EXTERNAL_DIFF"
        r"|PYTHONSTARTUP|USERPROFILE|VISUAL|BROWSER|ENV",
        reads_local_file=True,
        withholds="KEY|PASSWORD|SECRET|TOKEN|^DSH_",
    ),
    our_plugins=("skillmcp_scope", "skillmcp_panel"),
    reload_advice={
        Kind.SKILL: "skills are live now",
        Kind.SERVER: "a running `dsh web` picks up servers in a few seconds; restart any other profile, "
        "and any dsh that started before you set a variable",
    },
)
CODE = OwnCode(skills=DshSkills, servers=DshServers, other_tools=DshPlugins, documents={"patch": Patch})
