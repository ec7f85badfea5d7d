"""Run pages of the course, and refresh what follows each Python block: its printed output and its figure.

python docs/redraw.py [PAGE ...]
"""

import io
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(
    r"(?P<block>^```python\n(?P<code>.*?)^```\n)(?:\n```text\n.*?^```\n)?(?P<image>\n!\[[^\]]*\]\((?P<path>[^)]+)\)\n)?",
    re.DOTALL | re.MULTILINE,
)


def save_figure(path):
    """With a palette, which makes the file a third of the size."""
    pyplot.savefig(drawn := io.BytesIO(), dpi=110)
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(path)
    pyplot.close("all")


def redraw(page):
    names = {}

    def refreshed(found):
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(found["code"], str(page), "exec"), names)
        if found["path"]:
            save_figure(page.parent / found["path"])
        output = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        return found["block"] + (output and f"\n```text\n{output}```\n") + (found["image"] or "")

    page.write_text(BLOCK.sub(refreshed, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    for page in [*map(Path, sys.argv[1:])] or sorted([*ROOT.glob("formulations/*.md"), *ROOT.glob("solvers/*.md")]):
        print(page.name)
        redraw(page)
