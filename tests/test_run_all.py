"""run_all.sh, in a copy of the checkout, with stand-ins for the programs that build an environment."""

import shutil
import subprocess
from importlib.metadata import version

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")

# Each stand-in makes an environment whose Python prints its arguments, and then does as $AFTER_BUILD says.
BUILD = """
[ ! -e "$prefix" ] || exit 9
mkdir -p "$prefix/bin" && echo built >>"$LOG"
printf '#!/bin/sh\\necho "$@"\\n' >"$prefix/bin/python" && chmod +x "$prefix/bin/python"
eval "$AFTER_BUILD"
"""
CONDA = 'while [ "$1" != --prefix ]; do shift; done; prefix="$2"' + BUILD
BUILDERS = {
    "python3": '[ "$1" != -c ] || exit "${TOO_OLD:-0}"; prefix="$3"' + BUILD,
    "micromamba": CONDA,
    "conda": 'case " $* " in *" --yes "*) echo "unrecognized arguments: --yes" >&2; exit 2 ;; esac; ' + CONDA,
}
USUAL = {"python3": ".venv", "micromamba": ".conda"}
each_builder = pytest.mark.parametrize("builder", USUAL)


class Checkout:
    def __init__(self, root, folder, builder):
        self.path, self.programs, self.log = folder / "my checkout", folder / "bin", folder / "log"
        self.path.mkdir()
        self.programs.mkdir()
        self.log.touch()
        for name in ("run_all.sh", "environment.yml", "pyproject.toml"):
            shutil.copy(root / name, self.path)
        for name in ("bash", "cat", "chmod", "cksum", "dirname", "grep", "ln", "mkdir", "rm", "sed", "uname"):
            (self.programs / name).symlink_to(shutil.which(name))
        (self.programs / builder).write_text(f"#!/bin/sh\n{BUILDERS[builder]}")
        (self.programs / builder).chmod(0o755)

    def run(self, *arguments, **variables):
        variables |= {"PATH": str(self.programs), "LOG": str(self.log)}
        return subprocess.run([self.path / "run_all.sh", *arguments], env=variables, capture_output=True, text=True)

    def runs(self):
        return self.run("redraw").stdout == "-m capelab redraw\n"

    def builds(self):
        return len(self.log.read_text().split())

    def change_the_packages(self):
        with (self.path / "environment.yml").open("a") as file:
            file.write("# changed\n")


@pytest.fixture
def checkout(root, tmp_path, builder):
    return Checkout(root, tmp_path, builder)


@each_builder
@pytest.mark.parametrize("file", ["mine.txt", ".stamp"])
@pytest.mark.parametrize("names", [[".venv"], [".conda"], [".venv", ".conda"]])
def test_the_users_environments_stay_and_do_not_stop_a_run(checkout, names, file):
    for name in names:
        (checkout.path / name).mkdir()
        (checkout.path / name / file).write_text("mine")
    assert checkout.runs() and checkout.runs() and checkout.builds() == 1
    checkout.change_the_packages()
    assert checkout.runs() and checkout.builds() == 2
    for name in names:
        assert {path.name: path.read_text() for path in (checkout.path / name).iterdir()} == {file: "mine"}


@each_builder
@pytest.mark.parametrize("arguments", [["--help"], ["-h"], ["score", "--help"], ["--version"]])
def test_help_builds_and_deletes_nothing(checkout, arguments):
    before = set(checkout.path.rglob("*"))
    result = checkout.run(*arguments)
    assert result.returncode == 0 and set(checkout.path.rglob("*")) == before
    assert (f"capelab {version('capelab')}" if arguments == ["--version"] else "./run_all.sh test") in result.stdout


@each_builder
@pytest.mark.parametrize("ending", ["exit 1", "kill -9 $PPID"])
def test_a_half_made_environment_is_made_again_and_one_that_the_user_made_since_stays(checkout, builder, ending):
    assert checkout.run("redraw", AFTER_BUILD=f': >"$prefix/half"; {ending}').returncode
    (mine := checkout.path / USUAL[builder] / "mine.txt").parent.mkdir(exist_ok=True)
    mine.touch()
    assert checkout.runs() and mine.exists() and not list(checkout.path.rglob("half"))


@each_builder
def test_an_environment_of_version_0_3_is_used_until_the_packages_change(checkout, builder):
    (python := checkout.path / USUAL[builder] / "bin" / "python").parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "$@" # old\n')
    python.chmod(0o755)
    checksum = subprocess.check_output("cksum <environment.yml", shell=True, cwd=checkout.path, text=True)
    (python.parents[1] / ".stamp").write_text(f"{checksum.strip()} {checkout.path}\n")
    assert checkout.runs() and checkout.builds() == 0
    checkout.change_the_packages()
    assert checkout.runs() and checkout.builds() == 1 and "old" not in python.read_text()


@pytest.mark.parametrize("builder", ["python3"])
def test_nothing_is_deleted_before_python_is_checked(checkout):
    assert checkout.runs()
    checkout.change_the_packages()
    result = checkout.run("redraw", TOO_OLD="1")
    assert result.returncode == 1 and "Python 3.11 to 3.14" in result.stderr
    assert (checkout.path / ".venv" / "bin" / "python").exists()


@pytest.mark.parametrize("builder", ["conda"])
def test_a_conda_that_has_no_option_yes_builds_it(checkout):
    assert checkout.runs()
