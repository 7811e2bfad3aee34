"""Someone who uses the panel in a browser, by the names that a screen reader would say."""

from playwright.sync_api import expect

MANIFEST = "dotfiles/skillmcp.yaml"


class User:
    def __init__(self, page, home):
        self.page, self.home, self.address = page, home, None

    def go(self, route=""):
        self.page.goto(self.address.partition("?")[0] + route)
        return self

    @property
    def front(self):
        """The topmost dialog, or else the page."""
        dialogs = self.page.locator("dialog[open]")
        return dialogs.last if dialogs.count() else self.page.locator("body")

    def settle(self):
        self.page.wait_for_function("() => !document.querySelector('[aria-busy]')")

    def _click(self, locator):
        locator.click()
        self.settle()

    def press(self, name):
        """A button or a link."""
        front = self.front
        both = front.get_by_role("button", name=name, exact=True).or_(front.get_by_role("link", name=name, exact=True))
        self._click(both.first)

    def switch(self, name):
        return self.front.get_by_role("switch", name=name, exact=True)

    def flip(self, name):
        self._click(self.switch(name))

    def field(self, label):
        return self.front.get_by_label(label, exact=True)

    def fill(self, **values):
        for label, value in values.items():
            self.field(label).fill(value)

    def choose(self, label, option):
        self.field(label).select_option(label=option)
        self.settle()

    def escape(self):
        self.page.keyboard.press("Escape")

    def sees(self, *texts):
        for text in texts:
            expect(self.front).to_contain_text(text, use_inner_text=True)

    def row(self, name):
        return self.page.locator("main li.row").filter(has=self.page.get_by_text(name, exact=True))

    def names(self):
        return self.page.locator("main li.row .name")

    def comes_back(self):
        """To the window, which then refreshes without waiting for its timer."""
        self.page.evaluate("dispatchEvent(new Event('focus'))")

    def approve(self, button, *texts):
        """Press it, read these in the plan, see that nothing is written yet, and apply."""
        before = self.home.snapshot()
        self.press(button)
        self.sees("Nothing is written until you apply.", *texts)
        assert self.home.snapshot() == before
        self.press("Apply")
        expect(self.page.locator("dialog")).to_have_count(0)

    def listed(self, name, *options):
        """By agent, the state that `skillmcp list` gives."""
        items = self.home.ok("list", "--format", "json", *options).json["items"]
        return {item["agent"]: item["state"] for item in items if item["name"] == name and item["status"] != "shadowed"}

    @property
    def manifest(self):
        return self.home.read(MANIFEST)
