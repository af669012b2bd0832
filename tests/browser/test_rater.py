"""The rater's page on a laptop's screen: the keyboard, a slipped click, the last page, and a kernel that has gone."""

import shutil
import time

import pandas as pd
import pytest

from capelab.ratings import export_packet
from capelab.ratings.sheet import read_sheet

pytestmark = pytest.mark.slow

IN_VIEW = """const box = arguments[0].getBoundingClientRect()
return arguments[0].contains(document.elementFromPoint(box.left + 3, box.top + box.height / 2))"""


def test_a_rater(tmp_path, serve, lab):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.ui import WebDriverWait

    def click(label):
        time.sleep(0.7)  # or it would be taken for half of a double click
        lab.find(f"//button[.='{label}' and not(@disabled)]").click()

    def until(found):
        WebDriverWait(lab.driver, 30).until(lambda _: found())

    texts = {"document": "The ferry runs daily. " * 300, "base": "It sank. " * 90, "cape": "It runs."}
    packet = export_packet(pd.DataFrame({"id": list("abc"), **texts}), tmp_path, raters=1, overlap=1)
    address, home = serve(tmp_path / "ada"), tmp_path / "ada" / "notebooks"
    shutil.copy(packet.handout / "rater-01.csv", home)
    saved = home / f"rater-01.{packet.fingerprint}.csv"
    lab.run_all(address("rate.ipynb"))

    click("A is more faithful")
    lab.shows("Article 2 of 3")
    time.sleep(1)
    ActionChains(lab.driver).send_keys(" ").pause(3).perform()
    lab.driver.save_screenshot(tmp_path / "space.png")
    stalled = lab.find("//b[starts-with(., 'Nothing is being saved')]")
    assert list(read_sheet(saved).answers.values()) == ["A"] and not stalled.is_displayed()

    slip = ActionChains(lab.driver).click_and_hold(lab.find("//button[.='Tie']")).move_by_offset(0, -60).release()
    slip.pause(4).perform()
    assert list(read_sheet(saved).answers.values()) == ["A"] and not stalled.is_displayed()

    click("Tie")
    lab.shows("Article 3 of 3")
    lab.js("arguments[0].scrollIntoView()", lab.find("//button[.='Tie']"))
    click("Tie")
    link = lab.find("//a[@download]")
    time.sleep(2)
    lab.driver.save_screenshot(tmp_path / "done.png")
    assert lab.js(IN_VIEW, link) and lab.js(IN_VIEW, lab.find("//div[contains(@class, 'widget-html')]//code"))
    lab.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    link.click()
    until((tmp_path / saved.name).exists)
    assert (tmp_path / saved.name).read_bytes() == saved.read_bytes()

    click("Back")
    lab.shows("Article 3 of 3")
    lab.js("window.jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    time.sleep(2)
    click("B is more faithful")
    until(stalled.is_displayed)
    lab.driver.save_screenshot(tmp_path / "stalled.png")
    assert lab.js(IN_VIEW, stalled)
