"""Opening and closing dialogs, and waiting for an answer."""

from playwright.sync_api import expect


def test_a_dialogs_address_opens_it_above_its_list_and_escape_asks_before_discarding(home, visit, page):
    home.manifest("mcp: {db: {command: db}}\n")
    user = visit("server-form")
    expect(page.locator("h1")).to_have_text("Servers")
    user.fill(Name="typed")
    questions = []
    page.once("dialog", lambda question: (questions.append(question.message), question.dismiss()))
    user.escape()
    expect(user.field("Name")).to_have_value("typed")
    assert questions == ["Discard what you typed?"]
    page.once("dialog", lambda question: question.accept())
    user.escape()
    expect(page.locator("dialog")).to_have_count(0)


def test_closing_a_plan_withdraws_its_request(home, visit, page):
    home.manifest("mcp: {db: {command: db}}\n")
    user = visit("changes")
    user.press("Review and apply")
    with page.expect_response(lambda response: "/cancel?" in response.url) as cancelled:
        user.press("Cancel")
    assert cancelled.value.status == 204


def test_long_work_shows_progress(home, visit, page):
    home.manifest("mcp: {slow: {command: sh, args: [-c, 'until [ -e ~/go ]; do sleep 0.1; done']}}\n")
    home.apply()
    user = visit("servers")
    page.get_by_role("button", name="Check all").click()
    expect(page.get_by_role("status")).to_have_text("Working…")
    home.write("go", "")
    user.sees("Failing")
    expect(page.get_by_role("status")).to_be_empty()
