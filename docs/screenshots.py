"""Make docs/images/*.png from the running app, on the first simulated example.

From the project's root, with the development requirements and Chromium:
    python docs/screenshots.py
"""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from browser import CHROMIUM, HOW_TO_GET_IT, Analyst, chromium, served  # noqa: E402

IMAGES = ROOT / "docs" / "images"


def main() -> None:
    if not CHROMIUM:
        sys.exit(HOW_TO_GET_IT)
    with served() as (address, _), chromium() as browser:
        analyst = Analyst(browser, address, width=1280, height=720)

        def save(name: str) -> None:
            analyst.page.mouse.move(0, 0)  # no tooltip, and no plot's toolbar
            analyst.page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
            analyst.settle()
            analyst.page.screenshot(path=IMAGES / f"{name}.png")

        save("upload")
        analyst.click("A new library kit")
        analyst.click("Choose a method")
        save("method")
        analyst.run()
        save("results")
        analyst.click("Presentation view")
        for heading, name in (("A false call", "demo_false_call"), ("A real", "demo_tumour")):
            analyst.next_slide(heading)
            save(name)
        analyst.click("Close")
        analyst.click("Download")
        save("download")


if __name__ == "__main__":
    main()
