"""`capelab book`: the saved notebooks and the docs as a static site. Sphinx's settings are in docs/book/."""

import argparse
import ast
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import nbformat

from capelab.common import places
from capelab.common.errors import StudyError
from capelab.common.files import replacing

_ASSETS = ("LICENSE", "CITATION.cff", "docs/**/*.*", "figures/**/*.*")  # Sphinx publishes only the linked ones
_PAGE_SUFFIXES = (".md", ".ipynb", ".rst")
_SOLUTION = "<details><summary>Solution</summary>\n\n```python\n{}\n```\n\n</details>"
_STILL = "![The widget](/docs/book/{})\n\n*This is a picture, on a fictional article. Run the notebook to use it.*"
_WRITTEN = ".capelab-book"  # in the output folder: the hash and name of each file that a build has put there


def _for_reading(path: Path, pictures: Path) -> None:
    """Give each exercise its folded solution, and put a picture or a note where a cell's output is not saved."""
    notebook, cells = nbformat.read(path, 4), []
    notebook.metadata.pop("widgets", None)  # it can hold whatever was pasted into one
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
            answers = [node for node in ast.parse(code).body if f"def {getattr(node, 'name', '')}(" in cell.source]
            solution = "\n\n\n".join(ast.get_source_segment(code, node) or "" for node in answers)
            cell.outputs, notes = [], [_SOLUTION.format(solution)]
        cells += [cell, *map(nbformat.v4.new_markdown_cell, notes)]
    notebook.cells = cells
    nbformat.write(notebook, path)


def _figures() -> list[Path]:
    """Those of the recorded studies, less any file that git knows to be no part of the project."""
    studies = [path.parent.name for path in places.RESULTS.glob("*/manifest.json")]
    files = {path.relative_to(places.ROOT) for name in studies for path in (places.FIGURES / name).glob("*.*")}
    if (places.ROOT / ".git").exists() and shutil.which("git"):
        others = subprocess.run(["git", "ls-files", "-z", "--others", "figures"], cwd=places.ROOT, capture_output=True)
        files -= set(map(Path, others.stdout.decode().split("\0")))
    return [path for path in files if path.suffix not in _PAGE_SUFFIXES]


def _gather(folder: Path) -> None:
    """Copy the pages that the contents name, laid out as in the checkout so that their links hold."""
    contents = (places.ROOT / "docs" / "book" / "contents.txt").read_text(encoding="utf-8")
    pages = [places.ROOT / name for name in ["README.md", *re.findall(r"^\w.*\.(?:md|ipynb)$", contents, re.MULTILINE)]]
    solutions = [Path("notebooks", "solutions", f"{page.stem}.py") for page in pages]
    assets = [path for pattern in _ASSETS for path in places.ROOT.glob(pattern) if path.suffix not in _PAGE_SUFFIXES]
    for source in filter(Path.is_file, [*pages, *assets, *(places.ROOT / path for path in solutions)]):
        (target := folder / source.relative_to(places.ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    for path in folder.glob("notebooks/*.ipynb"):
        _for_reading(path, folder / "docs" / "book")
    with (folder / "README.md").rename(folder / "index.md").open("a", encoding="utf-8") as index:
        index.write(contents)
    files = [*_figures(), *(path for path in solutions if (folder / path).is_file())]
    files += {path.parent for path in files if path.parts[0] == "figures"}
    for listed in {path.parent for path in files}:
        links = [f"- [{path.name}]({listed.name}/{path.name})\n" for path in sorted(files) if path.parent == listed]
        page = f"---\norphan: true\n---\n# Files in {listed.as_posix()}\n\n{''.join(links)}"
        (folder / f"{listed}.md").write_text(page, encoding="utf-8")


def _hashes(folder: Path, names: Iterable[str]) -> dict[str, str]:
    files = {name: folder / name for name in names}
    return {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items() if path.is_file()}


def _names(folder: Path, pattern: str) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.glob(pattern)]


def _built_before(out: Path, new: Iterable[str]) -> dict[str, str]:
    """The hash of each file in `out` that an earlier build wrote and nobody has edited."""
    lines = (out / _WRITTEN).read_text(encoding="utf-8").splitlines() if (out / _WRITTEN).exists() else []
    names = [line.partition(" ")[2] for line in lines]
    if lines and not any(names):  # capelab 0.3 recorded no names, but the search index lists its pages
        index = "".join(path.read_text(encoding="utf-8") for path in out.glob("searchindex.js"))
        pages = [name for name in _names(out, "**/*.html") if json.dumps(name.removesuffix(".html")) in index]
        names = [*new, *pages, *_names(out, "_images/*"), *_names(out, "_downloads/*/*")]
    return {name: hash_ for name, hash_ in _hashes(out, names).items() if hash_ in lines or f"{hash_} {name}" in lines}


def publish(site: Path, out: Path) -> None:
    """Copy the site into `out`. Only what an earlier build wrote, and nobody edited, is replaced or deleted."""
    new = _hashes(site, _names(site, "**/*"))
    old = _built_before(out, new)
    if taken := [name for name, hash_ in _hashes(out, new).items() if name not in old and hash_ != new[name]]:
        raise StudyError(f"The site would replace your file {out / taken[0]}. Move it, or choose another folder.")
    for name in old.keys() - new.keys():
        (out / name).unlink()
    with replacing(out / _WRITTEN) as scratch:  # with both versions of a file, in case this build is stopped
        lines = {f"{hash_} {name}\n" for name, hash_ in [*old.items(), *new.items()] if name in new}
        scratch.write_text("".join(sorted(lines)), encoding="utf-8")
    for name in new:
        with replacing(out / name) as scratch:
            shutil.copyfile(site / name, scratch)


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
