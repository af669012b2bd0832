import base64
import shutil
from functools import partial
from itertools import count
from types import SimpleNamespace

import ipywidgets
import pytest

from capelab.common.errors import StudyError
from capelab.ratings import export_packet, open_packet, rating_page, rating_panel, read_ratings, returned_packet


class Screen:
    """A panel as its rater meets it."""

    def __init__(self, sheets=None, folder=None):
        rows = (rating_panel(sheets, folder) if folder else rating_page(sheets)).children
        self.widgets = [widget for row in rows for widget in getattr(row, "children", [row])]

    @property
    def text(self):
        return " ".join(w.value for w in self.widgets if isinstance(w, ipywidgets.HTML | ipywidgets.Label))

    def button(self, label):
        return next(w for w in self.widgets if isinstance(w, ipywidgets.Button) and w.description.split()[0] == label)

    def click(self, *labels):
        for label in labels:
            assert not self.button(label).disabled
            self.button(label).click()


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Ten seconds pass whenever the panel looks."""
    clock = SimpleNamespace(monotonic=partial(next, count(0, 10)))
    monkeypatch.setattr("capelab.ratings.panel.time", clock)
    return clock


@pytest.fixture
def sheet(packet):
    return packet.handout / "rater-01.csv"


@pytest.fixture
def answers(packet, tmp_path, load):
    return lambda: [row["answer"] for row in load(tmp_path / f"rater-01.{packet.fingerprint}.csv")]


@pytest.mark.filterwarnings("error")
def test_no_text_is_held_before_a_pick_and_nothing_is_written_before_a_click(packet, tmp_path):
    screen = Screen(packet.handout, tmp_path / "returned")
    assert "Brume" not in screen.text
    assert screen.button("A").disabled
    screen.widgets[0].label = "rater-02"
    assert "Brume" in screen.text
    assert not (tmp_path / "returned").exists()


def test_each_click_is_saved_and_a_new_panel_resumes(packet, sheet, tmp_path, answers):
    first = Screen(sheet, tmp_path)
    first.click("B")
    assert answers() == ["B", "", "", ""]
    first.click("Tie")
    second = Screen(sheet, tmp_path)
    assert "2 of 4 rated" in second.text and "Article 3 of 4" in second.text
    second.click("Back", "Back")
    assert second.button("B").button_style == "info"
    second.click("A", "Next", "B", "B")
    assert answers() == ["A", "tie", "B", "B"]
    assert "All done" in second.text
    assert len(read_ratings(tmp_path, packet)[0]) == 4


def test_a_second_tab_keeps_the_first_ones_answers(sheet, tmp_path, answers):
    first, second = Screen(sheet, tmp_path), Screen(sheet, tmp_path)
    first.click("A", "A", "A")
    second.click("B")
    assert answers() == ["B", "A", "A", ""]


def test_a_failed_save_is_shown_and_does_not_advance(sheet, tmp_path):
    (tmp_path / "taken").write_text("a file, not a folder")
    screen = Screen(sheet, tmp_path / "taken")
    screen.click("A")
    assert "Nothing was saved" in screen.text
    assert "Article 1 of 4" in screen.text


def test_somebody_elses_file_is_not_overwritten(packet, sheet, filled, save, tmp_path, answers):
    save(tmp_path / f"rater-01.{packet.fingerprint}.csv", [row | {"rater": "bo"} for row in filled])
    screen = Screen(sheet, tmp_path)
    assert "holds the answers to another sheet" in screen.text
    assert screen.button("A").disabled


def test_markup_and_formulas_are_shown_as_written(pairs, tmp_path):
    packet = export_packet(pairs.assign(document="<script>x</script>", cape="=1<2"), tmp_path)
    text = Screen(next(packet.handout.iterdir()), tmp_path).text
    assert ">&lt;script&gt;x&lt;/script&gt;<" in text
    assert ">=1&lt;2<" in text


def test_a_packet_of_identical_summaries_has_nothing_to_rate(pairs, tmp_path):
    packet = export_packet(pairs.assign(cape=pairs["base"]), tmp_path)
    with pytest.raises(StudyError, match="There is no sheet in"):
        rating_panel(packet.handout, tmp_path)
    assert read_ratings(tmp_path, packet)[0].empty


def test_a_double_click_gives_one_answer(sheet, tmp_path, answers, clock):
    screen = Screen(sheet, tmp_path)
    clock.monotonic = partial(next, count(0, 0.2))
    screen.click("B", "B")
    assert answers() == ["B", "", "", ""]


def test_the_raters_page_finds_its_sheet_resumes_and_names_the_file_to_hand_in(packet, sheet, tmp_path, monkeypatch):
    (home := tmp_path / "student").mkdir()
    monkeypatch.chdir(home)
    (home / "marks.csv").write_text("name,mark\nAda,9\n")
    with pytest.raises(StudyError, match=r"There is no sheet in .*student.* marks.csv: no row names"):
        rating_page()
    shutil.copy(sheet, home / "sent (1).csv")
    Screen().click("A", "Tie")
    again = Screen()
    assert "Article 3 of 4" in again.text
    again.click("B", "B")
    answers = home / f"rater-01.{packet.fingerprint}.csv"
    assert f"Hand in this file:<br><code>{answers}</code>" in again.text
    assert base64.b64encode(answers.read_bytes()).decode() in again.text
    assert sorted(path.name for path in home.iterdir()) == ["marks.csv", answers.name, "sent (1).csv"]
    shutil.copy(packet.handout / "rater-02.csv", home)
    assert "Pick your sheet" in Screen().text
    assert "4 of 4 rated" in Screen("sent (1).csv").text


def test_a_tilde_is_the_home_folder_at_every_step(pairs, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    packet = export_packet(pairs, "~/class", raters=2)
    Screen(packet.handout / "rater-01.csv", "~/class").click("Tie")
    reopened = returned_packet("~/class", open_packet(f"~/class/keys/{packet.key.name}"))
    assert list(read_ratings("~/class", reopened)[0]["value"]) == [0]
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
