"""Draw every picture, large and small, on one sheet: python scripts/contact_sheet.py sheet.png"""

import shutil
from base64 import b64encode
from html import escape
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

PICTURES = Path(__file__).resolve().parents[1] / "static" / "pictures"
STYLE = """
body { display: flex; flex-wrap: wrap; gap: 6px; margin: 6px; background: #ddd; font: 13px Arial }
figure { margin: 0; padding: 6px; background: white }
"""


def card(picture: Path) -> str:
    """Show the file through <img>, as the participant's page does."""
    source = "data:image/svg+xml;base64," + b64encode(picture.read_bytes()).decode()
    images = "".join(f'<img src="{source}" height="{height_px}">' for height_px in (240, 70))
    caption = f"{escape(picture.stem)}, {picture.stat().st_size / 1000:.1f} kB"
    return f"<figure>{images}<figcaption>{caption}</figcaption></figure>"


@click.command()
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("patterns", nargs=-1)
def contact_sheet(output: Path, patterns: tuple[str, ...]) -> None:
    """Write a PNG of all pictures, or of those whose names match PATTERNS ('robot-*')."""
    pictures = [picture for pattern in patterns or ("*",) for picture in sorted(PICTURES.glob(f"{pattern}.svg"))]
    if not pictures:
        raise click.UsageError("No picture has such a name.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1660, "height": 280})
        page.set_content(f"<style>{STYLE}</style>{''.join(map(card, pictures))}")
        page.screenshot(path=output, full_page=True, type="png")


if __name__ == "__main__":
    contact_sheet()
