"""A small home with a source, for the tests of groups and of switching for one agent."""

from support.rows import MANIFEST

SKILLS = ("react-hooks", "react-tests", "ui", "deploy")


def start(home, text, agents="dsh"):
    """Applies the text, with the source `work` and the project folder `site`. Returns the whole manifest."""
    for name in SKILLS:
        home.skill(f"dotfiles/skills/{name}")
    (home / "site").mkdir(exist_ok=True)
    home.manifest(f"agents: [{agents}]\nsources: {{work: ./skills}}\n{text}")
    home.apply()
    return home.read(MANIFEST)


def gets(home, *options):
    """The names of what is on. A skill with one flag off is `NAME (STATE)`."""
    items = home.ok("list", "--format", "json", *options).json["items"]
    live = [item for item in items if item["state"] != "off" and item["status"] not in ("shadowed", "broken")]
    return {item["name"] if item["state"] == "on" else f"{item['name']} ({item['state']})" for item in live}
