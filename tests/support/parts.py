"""Assertions about several parts of one text, which say on failure which parts are at fault."""


def assert_has(text, *parts):
    __tracebackhide__ = True
    missing = [part for part in parts if part not in text]
    assert not missing, f"in:\n{text}"


def assert_lacks(text, *parts):
    __tracebackhide__ = True
    present = [part for part in parts if part in text]
    assert not present, f"in:\n{text}"
