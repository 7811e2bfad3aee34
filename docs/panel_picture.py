"""Takes panel.png from the real panel, in a scratch home. Run it through `make screenshot`."""

import tempfile
from pathlib import Path

from support.home import Home
from support.panel import chromium, ui_command
from support.showcase import furnish

with (
    tempfile.TemporaryDirectory() as folder,
    ui_command(furnish(Home(folder)), "--no-open") as address,
    chromium() as browser,
):
    page = browser.new_page(viewport={"width": 1040, "height": 850}, device_scale_factor=1.5, locale="en-US")
    page.goto(address)
    page.screenshot(path=Path(__file__).with_name("panel.png"))
