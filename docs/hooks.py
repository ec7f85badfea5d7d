"""MkDocs hooks. The site mirrors the repository, so that a relative link works both there and on GitHub."""

import re
from html import unescape
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
SECTIONS = {"Manual": "docs", "Formulations": "formulations", "Solvers": "solvers", "Papers": "papers"}
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[)#])")
FORMULA = re.compile(r'(?<=class="arithmatex">)\\([(\[])(.*?)\\[)\]](?=</(?:span|div)>)', re.DOTALL)
SERVED = (".md", ".png", ".svg")


def linked_from(page):
    return [(page.parent / link).resolve() for link in LINK.findall(page.read_text("utf-8"))]


def pages_in(folder):
    """Its README, then pages in the order in which that (or else the top README) links them, then the rest."""
    index = folder / "README.md"
    order = [index, *linked_from(index if index.exists() else ROOT / "README.md"), *sorted(folder.glob("*.md"))]
    return [page for page in dict.fromkeys(order) if page.parent == folder and page.suffix == ".md" and page.exists()]


def uri(path):
    return path.relative_to(ROOT).as_posix()


def on_config(config):
    sections = {title: [uri(page) for page in pages_in(ROOT / folder)] for title, folder in SECTIONS.items()}
    middle = [{title: pages} for title, pages in sections.items() if pages]
    config.nav = [{"Home": "README.md"}, *middle, {"Contributing": "CONTRIBUTING.md"}]


def on_files(files, config):
    """The theme, the pages, their pictures, and a listing of each other file that they link to."""
    pages = [ROOT / "README.md", ROOT / "CONTRIBUTING.md"]
    pages += [page for folder in SECTIONS.values() for page in pages_in(ROOT / folder)]
    targets = {target for page in pages for target in linked_from(page) if target.is_file()}
    kept = [file for file in files if file.src_dir != config.docs_dir]
    for path in sorted({*pages, ROOT / "docs/site.css", *(each for each in targets if each.suffix in SERVED)}):
        kept.append(File(uri(path), str(ROOT), config.site_dir, config.use_directory_urls))
    for path in sorted(each for each in targets if each.suffix not in SERVED):
        listing = f"# `{uri(path)}`\n\n`````{path.suffix[1:]}\n{path.read_text('utf-8')}`````\n"
        kept.append(File.generated(config, f"{uri(path)}.md", content=listing, inclusion=InclusionLevel.NOT_IN_NAV))
    return Files(kept)


def on_page_markdown(markdown, page, **_):
    def on_site(link):
        target = (ROOT / page.file.src_uri).parent / link[0]
        if target.is_dir():
            return f"{link[0].rstrip('/')}/{pages_in(target.resolve())[0].name}"
        return link[0] if target.suffix in SERVED else f"{link[0]}.md"

    return markdown if page.file.generated_by else LINK.sub(on_site, markdown)


def on_page_content(html, **_):
    """Mathematics becomes MathML, which browsers draw with no script and no network."""
    html = FORMULA.sub(lambda tex: convert(unescape(tex[2]), display="block" if tex[1] == "[" else "inline"), html)
    html = html.replace("<mi>&#x02AB0;</mi>", "<mo>&#x02AB0;</mo>")  # the converter takes ⪰ for a letter
    return re.sub(r"<mo(?=>&#x0(?:2016|007C);)", '<mo stretchy="false"', html)  # or a norm's two bars differ in height
