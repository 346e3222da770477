"""Opens a local page in headless Chromium."""

import html
import json
import os
import re
import tempfile

from support import need
from support.commands import run

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,1400"
)


def dom(page):
    """The page's markup after its scripts have run."""
    need("chromium")
    command = ["chromium", *FLAGS.split()]
    if os.geteuid() == 0:
        # Chromium's sandbox refuses to start as root.
        command.append("--no-sandbox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        return run(*command, f"--user-data-dir={profile}", "--dump-dom", page.as_uri()).stdout


def drive(page, script):
    """What a function body returns in a copy of the page, whose policy is taken out to let it run."""
    text = re.sub(r'<meta http-equiv="Content-Security-Policy".*', "", page.read_text(encoding="utf-8"))
    driver = f"""<script>
    const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).map((node) => node.textContent);
    const click = (selector, text) =>
      all(selector).find((node) => node.textContent.includes(text)).dispatchEvent(new Event("click"));
    let answer;
    try {{ answer = (() => {{ {script} }})(); }} catch (error) {{ answer = String(error); }}
    document.documentElement.replaceChildren(Object.assign(document.createElement("pre"), {{ textContent: JSON.stringify(answer) }}));
    </script>"""
    copy = page.with_name("driven.html")
    copy.write_text(text.replace("</body>", driver + "</body>"), encoding="utf-8")
    answer = re.search(r"<pre>(.*)</pre>", dom(copy), re.DOTALL)[1]
    return json.loads(html.unescape(answer))
