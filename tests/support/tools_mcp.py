"""An MCP server on stdio whose tools have the sorts of schema that real servers have. Its argument is how many."""

import sys

import echo_mcp

PROPERTIES = {
    "path": {"type": "string", "title": "Path", "description": "Where the file lies, relative to the project."},
    "limit": {"type": "integer", "title": "Limit", "default": 20, "minimum": 1, "maximum": 100},
    "title": {"anyOf": [{"type": "string", "format": "uri"}, {"type": "null"}], "default": None, "title": "Title"},
    "state": {"type": "string", "enum": ["open", "closed", "geöffnet"], "description": "Which ones, 日本語 too."},
    "labels": {"type": "array", "items": {"type": "string", "pattern": "^[a-z]+$", "maxLength": 40}, "minItems": 1},
}


def tool(number):
    properties = dict(list(PROPERTIES.items())[: 1 + number % len(PROPERTIES)])
    schema = {"type": "object", "properties": properties, "required": ["path"], "additionalProperties": False}
    return {
        "name": f"{('read', 'write', 'search')[number % 3]}_thing_{number}",
        "description": 'Does one "thing" to a file.\nUse it with care. ' * (100 if number == 4 else 1 + number % 7),
        "inputSchema": schema | {"$schema": "http://json-schema.org/draft-07/schema#"},
        "annotations": {"readOnlyHint": True},
    }


if __name__ == "__main__":
    echo_mcp.TOOLS[:] = map(tool, range(int(sys.argv[1])))
    echo_mcp.main()
