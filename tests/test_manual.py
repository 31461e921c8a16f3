"""The manual's links lead somewhere, and its reference says what the code says."""

import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_every_link_leads_to_a_page_and_a_heading():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [p.name for p in (ROOT / "docs").glob("*.md") if f"docs/{p.name}" not in readme] == []


def test_the_reference_is_what_make_docs_writes():
    reference = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    for page in reference["PAGES"]:
        text = page.read_text("utf-8")
        assert "<!--generated:" in text
        assert reference["regenerated"](text) == text, "run: make docs"


def test_the_python_reference_has_every_public_module():
    sources = [
        *ROOT.glob("platform_core/**/*.py"),
        *ROOT.glob("platform_core/**/*.pyi"),
        *ROOT.glob("registry/**/*.py"),
    ]
    exporting = [path for path in sources if "\n__all__ = " in path.read_text("utf-8")]
    names = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts[1:]).removesuffix(".__init__")
        for path in exporting
    ]
    public = {name for name in names if "._" not in name and ".internal" not in name}
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert set(re.findall(r"^::: (\S+)", manual, re.MULTILINE)) == public


def test_the_papers_point_to_code_and_tests_that_exist():
    paths = re.findall(r"`(\w+/[\w/]+\.\w+)`", (ROOT / "docs" / "papers.md").read_text("utf-8"))
    roots = [ROOT / name for name in ("plugins/plugdx_plugins", "platform_core", "tests")]
    assert paths
    assert [path for path in paths if not any((root / path).is_file() for root in roots)] == []
