"""The WebUI's page, as a user works it."""

import re
import shutil

from playwright.sync_api import expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def launch(playwright):
    expect.set_options(timeout=60_000)
    return playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


class Page:
    def __init__(self, context, url, theme="light"):
        context.route(lambda address: not address.startswith(url), lambda route: route.abort())  # fonts and the like
        self.page, self.errors, self.events, self.tab = context.new_page(), [], [], "txt2img"
        self.page.set_default_timeout(45_000)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or ""))
        self.page.on("websocket", lambda socket: self.events.append(socket))
        self.page.goto(f"{url}/?__theme={theme}")
        self.page.wait_for_selector("#img2img_noise_calibration_status", state="attached")
        self.page.wait_for_timeout(1500)  # the host fills its controls in after loading

    def settle(self):
        """Gradio 3 waits for ever on an event whose page has closed, and then its server cannot shut down."""
        self.page.wait_for_timeout(500)
        while waiting := [socket for socket in self.events if not socket.is_closed()]:
            waiting[0].wait_for_event("close")
            self.page.wait_for_timeout(500)  # one event's result may set off another

    def find(self, name):
        return self.page.locator(f"#{self.tab}_{name}")

    def go(self, tab):
        self.page.locator(".tab-nav").first.get_by_text(re.compile(rf"^\s*{tab}\s*$", re.IGNORECASE)).click()
        self.tab = tab

    def box(self, accordion):
        """The hosts put a visible twin of the checkbox in the accordion's header."""
        twin = self.find(f"{accordion}-visible-checkbox")
        return twin if twin.count() else self.find(f"{accordion}-checkbox input")

    def open(self, *accordions):
        for header in (self.find(f"{accordion} > .label-wrap") for accordion in accordions):
            if "open" not in header.get_attribute("class").split():
                header.locator(".icon").click()

    def number(self, name):
        return self.find(f"{name} input[type=number]")

    def set(self, **values):
        for name, value in values.items():
            self.number(name).fill(str(value))
            self.number(name).blur()

    def upload(self, picture):
        self.go("img2img")
        self.page.locator("#img2img_img2img_tab input[type=file]").first.set_input_files(picture)

    def paste(self, text):
        self.find("prompt textarea").fill(text)
        self.page.locator(f"#tab_{self.tab} #paste").click()

    def switch_on_animatediff(self):
        for header in self.page.locator(f"#tab_{self.tab} .label-wrap", has_text="AnimateDiff").all():
            if header.inner_text().split()[0] == "AnimateDiff":
                header.click()
        self.page.locator(f"#{self.tab}-ad-enable input").check()

    def run_to_the_end(self):
        self.find("generate").click()
        for state in ("!==", "==="):  # polled at every frame, so that the benchmark can time it
            shown = f"document.getElementById('{self.tab}_interrupt').offsetParent {state} null"
            self.page.wait_for_function(shown, timeout=600_000)

    def interrupt_at(self, host, call, **probe):
        """Press Generate, and then Interrupt once during that model call."""
        host.post("nc-probe", {"exact": True, "fault": "wait", "at": call, **probe})
        self.find("generate").click()
        for _ in range(1200):
            if len(host.get("nc-probe")["calls"]) > call:
                break
            self.page.wait_for_timeout(100)
        self.find("interrupt").click()

    def generate_video(self, host, saying, **probe):
        """AnimateDiff hands its settings over in a race with the job, so only a second Generate is sure of them."""
        for orders in ({"exact": True, "thumbnails": True}, probe):
            host.post("nc-probe", orders)
            self.run_to_the_end()
        return self.generate(None, saying)

    def generate(self, button="generate", saying=""):
        """Returns the parameters under the result, once the line below them says `saying`."""
        if button:
            self.find(button).click()
        expect(self.page.locator(f"#html_log_{self.tab} .comments")).to_contain_text(saying, timeout=90_000)
        return self.page.locator(f"#html_info_{self.tab}").last.inner_text()
