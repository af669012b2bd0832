"""`capelab book`: the saved notebooks and the docs as a static site. Sphinx's settings are in docs/book/."""

import argparse
import ast
import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import nbformat

from capelab.common import places
from capelab.common.errors import StudyError
from capelab.common.files import replacing

_SOURCES = ("*.md", "LICENSE", "CITATION.cff", "docs/**/*.*", "figures/*/*.*", "notebooks/*.ipynb", "notebooks/*/*.py")
_SOLUTION = "<details><summary>Solution</summary>\n\n```python\n{}\n```\n\n</details>"
_STILL = "![The widget](/docs/book/{})\n\n*This is a picture, on a fictional article. Run the notebook to use it.*"
_WRITTEN = ".capelab-book"  # in the output folder: a hash of each file that a build has put there


def _for_reading(path: Path, pictures: Path) -> None:
    """Give each exercise its folded solution, and put a picture or a note where a cell's output is not saved."""
    notebook, cells = nbformat.read(path, 4), []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        notes = [
            _STILL.format(picture.name)
            for picture in pictures.glob("*.png")
            if cell.cell_type == "code" and f"{picture.stem}(" in cell.source
        ]
        if cell.cell_type == "markdown":  # Jupyter's anchors keep a heading's capitals and question mark
            cell.source = re.sub(r"(?:\]\(|\.ipynb)#[^)]*", lambda link: link[0].lower().replace("?", ""), cell.source)
        if "setup" in tags:
            tags.append("hide-input")
        if "corpus-text" in tags:
            cell.outputs, notes = [], ["*This cell quotes the corpus, so its output is shown only when you run it.*"]
        if "exercise" in tags:
            code = (path.parent / "solutions" / f"{path.stem}.py").read_text(encoding="utf-8")
            answers = [node for node in ast.parse(code).body if f"check({getattr(node, 'name', '')}," in cell.source]
            cell.outputs, notes = [], [_SOLUTION.format(ast.get_source_segment(code, node)) for node in answers]
        cells += [cell, *map(nbformat.v4.new_markdown_cell, notes)]
    notebook.cells = cells
    nbformat.write(notebook, path)


def _gather(folder: Path) -> None:
    """Copy the sources, laid out as in the checkout so that their links hold. The README is the first page."""
    for source in (path for pattern in _SOURCES for path in places.ROOT.glob(pattern) if path.is_file()):
        (target := folder / source.relative_to(places.ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    for path in folder.glob("notebooks/*.ipynb"):
        _for_reading(path, folder / "docs" / "book")
    with (folder / "README.md").rename(folder / "index.md").open("ab") as index:
        index.write((folder / "docs" / "book" / "contents.txt").read_bytes())
    for listed in (folder / "figures", *folder.glob("figures/*"), folder / "notebooks" / "solutions"):
        links = [f"- [{path.name}]({listed.name}/{path.name})\n" for path in sorted(listed.iterdir())]
        page = f"---\norphan: true\n---\n# Files in {listed.relative_to(folder).as_posix()}\n\n{''.join(links)}"
        listed.with_name(f"{listed.name}.md").write_text(page, encoding="utf-8")


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def publish(site: Path, out: Path) -> None:
    """Copy the site into `out`. It deletes nothing, and replaces only what an earlier build wrote and nobody edited."""
    files = {path: out / path.relative_to(site) for path in site.rglob("*") if path.is_file()}
    record = out / _WRITTEN
    ours = {*map(_hash, files), *(record.read_text(encoding="utf-8").split() if record.exists() else [])}
    if taken := [target for target in files.values() if target.exists() and _hash(target) not in ours]:
        raise StudyError(f"The site would replace your file {taken[0]}. Move it, or choose another folder.")
    with replacing(record) as scratch:
        scratch.write_text("\n".join(sorted(ours)), encoding="utf-8")
    for path, target in files.items():
        with replacing(target) as scratch:
            shutil.copyfile(path, scratch)


def main(options: argparse.Namespace) -> None:
    if not all(map(find_spec, ("myst_nb", "furo", "sphinx-mathjax-offline"))):
        raise StudyError("The site needs the extra `book`. Run: pip install myst-nb furo sphinx-mathjax-offline")
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        _gather(source := Path(scratch, "source"))
        flags = ["--quiet", "--conf-dir", "source/docs/book", "--doctree-dir", "trees"]
        if subprocess.call([sys.executable, "-m", "sphinx", *flags, source.name, "site"], cwd=scratch):
            raise StudyError("The site was not written, because of the errors above.")
        publish(Path(scratch, "site"), options.out)
    print(f"Open {options.out / 'index.html'}")
