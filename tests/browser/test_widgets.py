import nbformat
import pytest

pytestmark = pytest.mark.slow

MARKUP = '<script>window.ran = true</script> <img src="x" onerror="window.ran = true"> It cost $5, not $6.'


def test_the_slider_and_the_paste_box_answer(tiny, tmp_path, lab, serve):
    code = f"""import pandas as pd, capelab, capelab.report.display.widgets as widgets
from capelab.common.memo import uncached
from capelab.metrics.measures import Measures
swept = pd.DataFrame([(name, alpha, f"{{name}} at {{alpha}}") for name in "ab" for alpha in (0, 1)])
swept = swept.set_axis(["id", "alpha", "summary"], axis=1).assign(document={MARKUP!r}, entity_precision=1)
display(widgets.alpha_slider(swept, Measures("en_core_web_sm", "words", uncached)))
cover = capelab.load_detector("cover", model={str(tiny("nli").folder)!r})
widgets.paste_box(cover, "The ferry runs daily. Tickets are free.", "")"""
    address, browser, shows = serve(tmp_path), lab.driver, lab.shows
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=metadata)
    nbformat.write(notebook, tmp_path / "notebooks" / "widget.ipynb")
    lab.run_all(address("widget.ipynb"))
    shows("a at 0")
    shows(MARKUP)
    browser.find_element("css selector", ".widget-dropdown option:nth-child(2)").click()
    shows("b at 0")
    handle = browser.find_element("css selector", ".noUi-handle")
    pytest.importorskip("selenium.webdriver").ActionChains(browser).drag_and_drop_by_offset(handle, 200, 0).perform()
    shows("b at 1")

    button = browser.find_element("xpath", "//button[.='Judge']")
    lab.js("arguments[0].click()", button)
    shows("unknown: nothing to judge")
    browser.find_elements("css selector", ".widget-textarea textarea")[1].send_keys("Tickets are <big>free</big> now.")
    lab.js("arguments[0].click()", button)
    shows("Tickets are <big>free</big> now.")
    shows("Tickets are free.")
    assert browser.execute_script("return window.ran") is None
    browser.save_screenshot(tmp_path / "widgets.png")


def test_a_link_to_the_docs_opens_the_rendered_page(tmp_path, lab, serve):
    lab.driver.get(serve(tmp_path)("08_findings.ipynb"))
    lab.find("//a[.='the results page' and contains(@href, '/files/')]").click()
    assert lab.find("//div[contains(@class, 'jp-MarkdownViewer')]//h1").text.startswith("Results")
