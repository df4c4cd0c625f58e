"""A Gradio page: a record in, and its picture, its scores and its denoised files out."""

import html
import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import gradio as gr

from modeling_ecg_mamba.reading import ECGFile, find_records

from ..files.denoising import denoise_files
from ..files.scoring import classify_files
from ..files.writing import SUFFIXES, write
from ..registry import pipeline
from .examples import EXAMPLES

MAX_UPLOAD, MAX_SAMPLES = "500mb", 2**28
KEPT_SECONDS = 3600  # uploads and results are deleted after this, and when the page stops
FROM_FILE, AS_INPUT = "from the file", "as the input"
INTRODUCTION = """# ecg-mamba
Denoises an ECG, and scores it for six findings. **It is research software, not a medical device.**
{}"""
LOCAL, HOSTED = (
    "Your files stay on this computer.",
    "Files that you drop here go to the server that hosts this page: do not upload patients' data.",
)


class Page:
    def __init__(self) -> None:
        self.denoiser, self.classifier = pipeline("ecg-denoising"), pipeline("ecg-classification")

    def _results(self, folder: Path, reading: dict[str, Any], **options: Any) -> tuple[Any, ...]:
        def plain(error: Exception) -> str:
            text = str(error).replace(f"{folder / 'in'}/", "")
            return re.sub(r"pass (\w+)=", lambda found: f"set {found[1].replace('_', ' ')}", text)

        if len(records := find_records(folder / "in")) != 1:
            found = f"There are {len(records)} records here. "
            return _refusal(f"{found}Drop one file, or a WFDB header with its signal files.")
        try:
            leads, length = ECGFile(records[0], **reading).shape
        except (OSError, ValueError) as error:
            return _refusal(plain(error))
        if leads * length > MAX_SAMPLES:
            return _refusal("This record is too long for the page: use the command line.")
        report = denoise_files(
            records, folder / "out", model=self.denoiser, plot="png", **options, **reading
        )
        if report.failed:
            return _refusal(plain(*report.failed.values()))
        scored = classify_files(records, folder / "out", model=self.classifier, **reading)
        scores = None if scored.failed else scored.table.iloc[0, 4:].astype(float).to_dict()
        note = f"No scores. {plain(*scored.failed.values())}" if scored.failed else ""
        with zipfile.ZipFile(folder / "denoised.zip", "w") as archive:
            for path in sorted((folder / "out").glob("[!.]*")):
                if path.name == "scores.csv" and not scored.failed:  # without this scratch folder
                    archive.writestr(
                        path.name, path.read_text("utf-8").replace(f"{folder / 'in'}/", "")
                    )
                else:
                    archive.write(path, path.name)
        pictures = [*report.written[1:], None][:2]
        return note, *pictures, scores, folder / "denoised.zip"

    def run(
        self,
        uploads: list[str] | None,
        example: str | None,
        rate: str,
        units: str,
        leads: str,
        start: float | None,
        format: str,
    ) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            (inputs := Path(scratch, "in")).mkdir()
            reading: dict[str, Any] = {}
            options = {"format": None if format == AS_INPUT else format, "plot_start": start or 0}
            try:
                for upload in uploads or []:
                    shutil.copyfile(upload, inputs / Path(upload).name)
                if uploads:
                    reading["sampling_rate"] = _number(rate)
                    reading["units"] = None if units == FROM_FILE else units
                    reading["leads"] = (
                        [name.strip() for name in leads.split(",")] if leads else None
                    )
                elif example:
                    write(EXAMPLES[example](), inputs / "example.csv")
                note, *outputs = self._results(Path(scratch), reading, **options)
            except (OSError, ValueError) as error:
                note, *outputs = _refusal(str(error))
            shown = [
                gr.update(
                    value=str(each) if isinstance(each, Path) else each, visible=each is not None
                )
                for each in outputs
            ]
            # Yielded, so that Gradio copies the files before the scratch folder goes.
            yield f"<p role='alert'><b>{html.escape(note)}</b></p>" if note else "", *shown


def _refusal(message: str) -> tuple[Any, ...]:
    return message, None, None, None, None


def _number(text: str | None) -> float | None:
    try:
        return float(text.replace(",", ".")) if text and text.strip() else None
    except ValueError:
        raise ValueError(f"The sampling rate must be a number, not {text!r}.") from None


def build(hosted: bool = False) -> gr.Blocks:
    page, kept = Page(), (KEPT_SECONDS // 6, KEPT_SECONDS)
    with gr.Blocks(title="ecg-mamba", analytics_enabled=False, delete_cache=kept) as blocks:
        gr.Markdown(INTRODUCTION.format(HOSTED if hosted else LOCAL))
        with gr.Row():
            uploads = gr.File(
                label="WFDB, EDF, BDF, DICOM, NumPy or a table", file_count="multiple", height=180
            )
            with gr.Column():
                example = gr.Radio([*EXAMPLES], label="Or a synthetic example")
                with gr.Row():
                    start = gr.Number(0, label="Plot from second", minimum=0)
                    format = gr.Dropdown([AS_INPUT, *SUFFIXES], label="Download format")
        with gr.Row():
            rate = gr.Textbox(label="Sampling rate", placeholder=f"in Hz, or {FROM_FILE}")
            units = gr.Dropdown([FROM_FILE, "V", "mV", "uV"], label="Units")
            leads = gr.Textbox(label="Leads", placeholder=f"such as II,V1, or {FROM_FILE}")
        button, note = gr.Button("Denoise and score", variant="primary"), gr.HTML()
        pictures = [
            gr.Image(
                label=label,
                show_label=False,
                visible=False,
                buttons=[],
                elem_id=label,
            )
            for label in ("paper", "overview")
        ]
        with gr.Row():
            scores = gr.Label(
                label="Scores of the input, which are not diagnoses",
                show_heading=False,
                visible=False,
            )
            download = gr.File(
                label="The denoised record, its pictures and its scores", visible=False
            )
        settings = [uploads, example, rate, units, leads, start, format]
        work: dict[str, Any] = {"fn": page.run, "inputs": settings, "concurrency_id": "models"}
        work["outputs"] = [note, *pictures, scores, download]
        button.click(**work)
        uploads.upload(lambda: None, outputs=example).then(**work)
        example.input(lambda: None, outputs=uploads).then(**work)
    return blocks


def serve(port: int | None = None, hosted: bool = False) -> None:
    """On loopback alone, whatever Gradio's environment variables say, unless it is a Space."""
    fonts: Any = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    build(hosted).launch(
        server_name="0.0.0.0" if hosted else "127.0.0.1",
        server_port=port,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        max_file_size=MAX_UPLOAD,
        footer_links=[],
        theme=gr.themes.Default(**fonts),
    )
