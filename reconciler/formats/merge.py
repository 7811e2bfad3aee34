"""Takes one edit out of a text that has been edited again since."""

from difflib import SequenceMatcher


def without_edit(before: str, after: str, now: str) -> str | None:
    """`now`, with the change from `before` to `after` taken back. None if later edits are in the way."""
    was, became, present = (text.splitlines(keepends=True) for text in (before, after, now))
    blocks = SequenceMatcher(None, became, present, autojunk=False).get_matching_blocks()
    moved_to = {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}
    moved_to[-1] = -1  # the start of the text
    added_later = set(range(len(present))) - set(moved_to.values())
    result = list(present)
    for tag, start, end, old_start, old_end in reversed(SequenceMatcher(None, became, was, False).get_opcodes()):
        if tag == "equal":
            continue
        # Lines that the edit only removed go back below the line that was above them.
        needed = range(start, end) or [start - 1]
        if not all(line in moved_to for line in needed):
            return None
        for line in reversed(range(start, end)):
            del result[moved_to[line]]
        place = moved_to[start] if end > start else moved_to[start - 1] + 1
        lines = was[old_start:old_end]
        # A later edit may have brought back the first of them, such as a heading.
        while lines and place in added_later and present[place] == lines[0] and start == end:
            place, lines = place + 1, lines[1:]
        result[place:place] = lines
    return "".join(result)
