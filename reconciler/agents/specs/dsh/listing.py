"""How dsh shows its skills and tools to the model."""

from reconciler.agents.listing import Descriptions, Listing, Number, SkillList, ToolList, Unit
from reconciler.agents.places import Places
from reconciler.agents.specs.dsh.home import Home
from reconciler.formats.tree import peek
from reconciler.observed.inputs import Inputs


def _longest_description(places: Places, inputs: Inputs, profile: str | None) -> object:
    """From the last patch that configures the row of dsh's skill tool."""
    home = Home(places, inputs)
    rows = (row for layer in dict.fromkeys((profile, None)) for row in home.patch(layer).overrides)
    configs = [row.data["config"] for row in rows if row.id == "tool-skill" and "config" in row.data]
    return peek(configs[-1], ["catalogDescriptionMaxLength"]) if configs else None


LISTING = Listing(
    SkillList(
        entry="- `{name}`: {description}\n",
        frame_chars=Number(683),
        descriptions=Descriptions(
            blanks=r"\s+",
            escapes={"&": "&amp;", "<": "&lt;", ">": "&gt;"},
            longest=Number(500, [_longest_description]),
            unit=Unit.UTF16,
        ),
    ),
    ToolList(
        tool='{{"name":"mcp__{server}__{tool}","description":"{description}","input_schema":{schema}}}',
        server="\n\n### MCP server: {server}\n\n{instructions}",
    ),
)
