"""The size of a usual cohort's page, and how soon it is of use in Chromium and Firefox."""

import shutil
import sys
import time

import distperm
from benchmarks.harness import SEED, folder, process
from tests.browsers import Browser, start_chromium, start_firefox

_BROWSERS = {
    "Chromium": (start_chromium, ["chromium", "chromedriver"]),
    "Firefox": (start_firefox, ["firefox-esr", "geckodriver"]),
}
_FIRST_SEEN = {
    "the search answers": ("overview", "html.running"),
    "the first figure": ("overview", ".main-svg"),
    "a gene's view": ("gene/{gene}", "main[aria-busy=false]"),
    "the table of genes": ("genes", ".dataTable tbody a"),
}


def _seconds_to(browser, address, selector):
    browser.driver.get("about:blank")
    start = time.perf_counter()
    browser.driver.get(address)
    browser.until(lambda: browser.all(selector))
    return time.perf_counter() - start


def opening():
    """seconds from opening the page of cis on 20,000 x 100, with two causes; the best of three"""
    table = {}
    with folder() as here:
        process(sys.executable, *f"-m distperm simulate --genes 20000 --samples 100 --seed {SEED} --out".split(), here)
        files = {"copy_number": "segments.seg", "methylation": "methylation.tsv", "annotation": "genes.tsv"}
        options = {name: here / file for name, file in files.items()} | {"method": "fixed", "permutations": 1000}
        gene = distperm.cis(here / "expression.tsv", out=here / "cis", quiet=True, **options).genes["gene"].iloc[-1]
        page = here / "cis/report.html"
        for name, (start, programs) in _BROWSERS.items():
            table[name] = {"MB": page.stat().st_size / 1e6}
            if not all(map(shutil.which, programs)):
                print(f"Skipped {name}: it needs {' and '.join(programs)} on the PATH.")
                continue
            with start(here) as driver:
                browser = Browser(driver, here)
                table[name] |= {
                    event: min(
                        _seconds_to(browser, f"{page.as_uri()}#{view.format(gene=gene)}", seen) for _ in range(3)
                    )
                    for event, (view, seen) in _FIRST_SEEN.items()
                }
    return table
