"""Each command that needs no network and ends by itself, with a warm cache."""

from itertools import product
from pathlib import Path

import workload
from ours import AGENT_SETS, APPLY, SIZES, Ours
from timing import Sample, medians, print_table, rounds

SEED = 7
"""Another than the one that the peers get."""
# In this order, they leave the machine as they found it. A word in capitals stands for a name in the workload.
SCRIPT = (
    "list",
    "show SKILL",
    "check SKILL",
    "cost",
    "validate",
    "diff skillmcp.yaml",
    "run quiet -- true",
    "completion bash",
    "disable SKILL --yes",
    "enable SKILL --yes",
    "disable SERVER --yes",
    "enable SERVER --yes",
    "add extra --yes -- true",
    "group pair SKILL extra --yes",
    "undo --yes",
    "move extra --session quiet --yes",
    "remove extra --session quiet --yes",
    "new fresh -d Fresh. --yes",
    "edit fresh --yes",
    "remove fresh --yes",
    "forget SERVER --yes",
    "import --yes",
    "update --yes",
    "secret set BENCH_SECRET",
    "secret remove BENCH_SECRET --yes",
    "history",
    "destroy --yes",
    APPLY,
    "init -f ../other.yaml",
)


def _round(box: Ours) -> dict[str, Sample]:
    samples = dict(zip(("plan", "plan, quick answer"), box.idle("plan"), strict=True))
    names = {"SKILL": box.work.skills[3].name, "SERVER": box.work.servers[0].name}
    for line in SCRIPT:
        words = " ".join(names.get(word, word) for word in line.split())
        samples[line.replace(" --yes", "")] = box.skillmcp(words, typed="not-a-real-secret")
    box.remove("../other.yaml", "skills/fresh")
    return samples


def _column(box: Ours) -> dict[str, Sample]:
    box.env["EDITOR"] = "true"
    box.skillmcp(APPLY)
    return medians([_round(box) for _ in rounds(5, seconds=9)])


def commands(scratch: Path) -> None:
    for agents in AGENT_SETS:
        columns = {}
        for git, (skills, servers) in product((False, True), SIZES):
            home, work = scratch / f"{len(agents)}-{git}-{skills}", workload.generate(skills, servers, SEED)
            columns[f"{'git' if git else 'folder'}, {skills:,} + {servers}"] = _column(
                Ours(home, work, agents, git=git)
            )
        lines = next(iter(columns.values()))
        rows = [[f"`{line}`", *(f"{one[line].seconds * 1000:,.0f}" for one in columns.values())] for line in lines]
        print_table(f"Each command for {len(agents)} agents, in ms", ["Command", *columns], rows)
