"""Headless Chromium, for the page's tests and screenshots."""

import base64
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from tools.localcluster import Ports
from tools.localcluster.processes import Scratch

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


def _program(name: str) -> str:
    path = shutil.which(name)
    if not path:
        raise FileNotFoundError(f"{name} is missing: run `tools/setup.sh browser`")
    return path


@contextmanager
def chromium(width: int = 1440, height: int = 1000) -> Iterator[Any]:
    """A WebDriver whose browser can resolve no name but loopback's."""
    with closing(Scratch()) as scratch, closing(Ports()) as ports:
        options: Any = webdriver.ChromeOptions()
        options.binary_location = _program("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # it refuses to work for root
        own = f"--user-data-dir={scratch.path}", f"--window-size={width},{height}"
        for flag in (*FLAGS, *own, *sandbox):
            options.add_argument(flag)
        options.ignore_local_proxy_environment_variables()
        service = Service(_program("chromedriver"), port=ports.take())
        driver = webdriver.Chrome(service=service, options=options)
        try:
            yield driver
        finally:
            driver.quit()


def save_page(driver: Any, path: Path, height: int | None = None) -> None:
    """Writes a PNG of the page from its top: `height` pixels of it, or all."""
    size = driver.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]
    clip = {"x": 0, "y": 0, "width": size["width"], "height": height or size["height"], "scale": 1}
    shot = driver.execute_cdp_cmd(
        "Page.captureScreenshot", {"clip": clip, "captureBeyondViewport": True}
    )
    path.write_bytes(base64.b64decode(shot["data"]))
