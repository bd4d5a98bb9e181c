"""Runs `tenon view`, and reads its page as a person would."""

import re
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from tools.localcluster import Process, eventually
from tools.localcluster.processes import LOOPBACK

from .tenon import clean_environment, require_no_sanitizer_report


class View(Process):
    def __init__(self, binary, flags, log_path):
        command = [binary, "view", "--port", "0", *flags]
        super().__init__(list(map(str, command)), log_path, clean_environment())
        self.port = int(eventually(self._address, "the page")[1])
        self.url = f"http://{LOOPBACK}:{self.port}/"

    def _address(self):
        self.require_running()
        return re.search(r"^Serving http://127\.0\.0\.1:(\d+)/", self.log(), re.MULTILINE)

    def request(self, path="/", method="GET", host="localhost"):
        """The response, with its `text`. A `host` of None sends no such header."""
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=60)) as connection:
            connection.putrequest(method, path, skip_host=True)
            if host is not None:
                connection.putheader("Host", host)
            connection.endheaders()
            response = connection.getresponse()
            response.text = response.read().decode()
            return response


@contextmanager
def serving(binary, log_path, *flags):
    view = View(binary, flags, log_path)
    try:
        yield view
    finally:
        status = view.stop()
    require_no_sanitizer_report(view.log())
    assert status == 0


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get_log("browser")
        browser.get(url)

    def texts(self, selector):
        """Read in one step, since a live page may be redrawn between two."""
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def rows(self, selector):
        return [
            [cell.strip() for cell in row.split("\t")] for row in self.texts(f"{selector} tbody tr")
        ]

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)

    def focus(self):
        return self.browser.execute_script(
            "const e = document.activeElement; return e.dataset.key ?? e.id"
        )

    def errors(self):
        """Of scripts, of requests and of the content security policy."""
        return [line["message"] for line in self.browser.get_log("browser")]
