"""Accessibility, narrow windows, themes and languages."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect
from support.git_server import skill
from support.showcase import furnish

pytestmark = pytest.mark.browser
WALK = [
    "#tab-skills",
    "a.name:text('code-review')",
    "dialog a[href^=edit-skill]",
    None,
    "a[href^=new-skill]",
    None,
    "li .switch",
    "#tab-servers",
    "a.name:text('notes')",
    "dialog a[href^=server-form]",
    None,
    "a[href^=secret]",
    None,
    "#tab-find",
    "#search",
    "[formaction^=look][formaction*='target=io']",
    None,
    "[formaction^=look][formaction*='target=team']",
    None,
    "#tab-changes",
    "[formaction^=apply]",
    None,
    "#tab-cost",
]
"""What to click. None closes the dialogs."""


def faults(page):
    """What axe finds serious or critical, and whatever is wider than the window."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    violations = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then((all) => all.violations)")
    serious = [one for one in violations if one["impact"] in ("serious", "critical")]
    wide = "[...document.querySelectorAll('html, .dialog-body')].filter((one) => one.scrollWidth > one.clientWidth)"
    found = [(one["id"], node["html"], node["failureSummary"]) for one in serious for node in one["nodes"]]
    return found + page.evaluate(f"{wide}.map((one) => `too wide: ${{one.tagName}}`)")


@pytest.mark.parametrize(("scheme", "width", "language"), [("light", 380, "en"), ("dark", 1280, "zh")])
def test_no_screen_has_a_serious_fault_or_overflows(visit, home, page, github, catalogs, scheme, width, language):
    github.repository("acme/tools", {"skills/pg-tune/SKILL.md": skill("pg-tune")})
    page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    page.set_viewport_size({"width": width, "height": 800})
    user = visit(f"?lang={language}")
    found = {"welcome": faults(page)}
    furnish(home)
    home.manifest(user.manifest.replace("[stdio]", "[stdio, --read-only]"))
    for selector in WALK:
        if selector is None:
            page.evaluate("document.querySelectorAll('dialog').forEach((one) => one.close())")
            continue
        if selector == "#search":
            page.fill("#q", "postgres")
        page.locator(selector).first.click()
        user.settle()
        found[selector] = faults(page)
        page.evaluate("document.querySelector('#messages').replaceChildren()")
    assert {screen: each for screen, each in found.items() if each} == {}
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert [fault[0] for fault in faults(page)] == ["button-name"]  # the check does find things


def test_the_keyboard_alone_is_enough_and_keeps_its_place(visit, home, page):
    for name in ("one", "two"):
        home.skill(f".dsh/skills/{name}")
    home.manifest("version: 1\n")
    user, keys = visit(), page.keyboard
    keys.type("/two")
    expect(user.names()).to_have_text(["two"])
    for _ in range(6):  # the state, the layer, two boxes, the name, the switch
        keys.press("Tab")
    keys.press("Space")
    expect(user.switch("two")).not_to_be_checked()
    expect(user.switch("two")).to_be_focused()
    assert user.listed("two") == {"dsh": "off"}
    keys.press("Shift+Tab")
    keys.press("Enter")
    expect(page.get_by_role("dialog", name="two")).to_be_visible()
    keys.press("Escape")
    expect(user.names()).to_be_focused()


def test_the_theme_and_the_language_are_chosen_and_stay(visit, home, page):
    home.manifest("version: 1\n")
    user = visit()
    user.sees("No skills yet")
    user.choose("Theme", "Dark")
    user.choose("Language", "中文")
    user.press("服务器")
    page.reload()
    user.sees("还没有服务器")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 23)")
    expect(page.locator("html")).to_have_attribute("lang", "zh")
