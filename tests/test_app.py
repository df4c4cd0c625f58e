"""The page in a real browser, and its upload as a Space."""

import os
import re
import shutil
import socket
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import ecg_mamba
from ecg_mamba.app.space import write_space

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
# The server gets no further than loopback, and says so if it tries.
GUARDED = """import runpy, sys
def guard(event, arguments):
    host = arguments[0] if event == "socket.getaddrinfo" else None
    if host not in (None, "127.0.0.1", "localhost"):
        print("outside:", host, flush=True)
        raise OSError("no network")
sys.addaudithook(guard)
runpy.run_path("app.py")"""


@pytest.fixture
def served(tmp_path):
    """The address of the page, run from the files of a Space."""
    write_space(space := tmp_path / "space")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-u", "-c", GUARDED]
    with subprocess.Popen(
        command, cwd=space, env=os.environ | settings, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()
        assert "outside:" not in server.stdout.read()


@pytest.mark.skipif(not BROWSER, reason="there is no Chromium on the PATH")
def test_the_page_denoises_an_example_and_a_file_and_sends_nothing_out(
    served, denoiser, noisy, tmp_path
):
    np.save(path := tmp_path / "<b>mine.npy", noisy["signal"])
    outside = []

    def local_only(route):
        if route.request.url.startswith(served):
            return route.continue_()
        outside.append(route.request.url)
        return route.abort()

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=BROWSER).new_page()
        page.route("**/*", local_only)
        expect.set_options(timeout=90_000)
        page.goto(served)
        page.get_by_label("Five minutes").check()
        for shown in (
            page.locator("#paper img"),
            page.locator("#overview img"),
            page.get_by_text("NORM"),
        ):
            expect(shown).to_be_visible()
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        page.locator("input[type=file]").first.set_input_files(path)
        expect(page.get_by_role("alert")).to_contain_text("set sampling rate")
        page.get_by_label("Sampling rate").fill("360")
        page.get_by_label("Units").click()
        page.get_by_role("option", name="mV").click()
        page.get_by_role("button", name="Denoise and score").click()
        expect(page.get_by_role("alert")).to_contain_text("No scores")
        with page.expect_download() as download:
            page.locator("a[download='denoised.zip']").click()
        with zipfile.ZipFile(download.value.path()) as archive:
            archive.extractall(tmp_path / "result")
    (header,) = (tmp_path / "result").glob("*.hea")
    np.testing.assert_allclose(
        ecg_mamba.read(header)["signal"], denoiser(noisy)["signal"], atol=1e-3
    )
    assert outside == []
