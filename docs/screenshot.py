"""Take the README's picture again. After `make demo`, run `python -m docs.screenshot`. It needs Chromium."""

import io
import sys
from pathlib import Path
from tempfile import gettempdir

from PIL import Image

from tests.browsers import Browser, start_chromium

if __name__ == "__main__":
    demo = Path(sys.argv[1] if sys.argv[1:] else "distperm-demo")
    with start_chromium(gettempdir()) as driver:
        browser = Browser(driver, None)
        size = {"width": 1200, "height": 1030, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        driver.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
        browser.open(demo / "cis/report.html", "overview")
        browser.run("scrollTo(0, 0)")
        picture = Image.open(io.BytesIO(driver.get_screenshot_as_png())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(Path(__file__).parent / "images/report.png", optimize=True)
