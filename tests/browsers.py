"""Real browsers, driven by Selenium."""

import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

_QUIET = "--headless --disable-gpu --disable-background-networking --disable-component-update --disable-sync".split()
# An error before this script runs would keep the page from ever being ready.
_WATCH = """
window.trouble ??= [];
for (const name of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(name, (event) => trouble.push(event.message ?? String(event.reason ?? event.blockedURI)));
"""


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.run = driver, downloads, driver.execute_script
        driver.set_window_size(1280, 1000)

    def until(self, condition):
        return WebDriverWait(self.driver, 60, 0.03).until(lambda _: condition())

    def open(self, page, view=""):
        """Load a page afresh, and then go to a view, so that an error in drawing it is seen."""
        self.driver.get("about:blank")
        self.driver.get(f"{Path(page).absolute().as_uri()}#methods")
        self.run(_WATCH)
        self.settle()
        return self.go(view)

    def go(self, view):
        script = """
        const [view, done] = arguments;
        if (location.hash === view) return done();
        addEventListener("hashchange", () => done(), { once: true });
        location.hash = view;
        """
        self.driver.execute_async_script(script, f"#{view}")
        return self.settle()

    def settle(self):
        self.until(lambda: self.all("main[aria-busy=false]"))
        assert self.run("return window.trouble ?? []") == []
        assert self.run("return performance.getEntries().map(e => e.name).filter(n => /^(https?|wss?):/.test(n))") == []
        return self

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def shown(self, selector):
        return self.all(f"article:not([hidden]) {selector}")

    def texts(self, selector):
        return self.run("return arguments[0].map(each => each.textContent)", self.shown(selector))

    def column(self, heading):
        """Read a column of the first table in sight."""
        script = (
            "return [...arguments[0].tBodies[0].querySelectorAll('td')].map(c => [c.dataset.heading, c.textContent])"
        )
        return [text for own, text in self.run(script, self.shown("table")[0]) if own == heading]

    def type(self, selector, text):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.run(script, self.shown(selector)[0], text)

    def export(self):
        """Save the first table in sight, and give the file's text."""
        for old in self.downloads.iterdir():
            old.unlink()
        self.shown(".tools button")[0].click()
        (file,) = self.until(lambda: [file for file in self.downloads.glob("*.tsv") if file.stat().st_size])
        return file.read_text()

    def traces(self):
        """Give what each plot in sight was drawn from."""
        return self.run("return arguments[0].map(plot => plot.data)", self.shown(".js-plotly-plot"))


def start_chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in _QUIET + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def start_firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("browser.download.alwaysOpenPanel", False)  # It would take the next click.
    options.set_preference("browser.download.panel.shown", True)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))
