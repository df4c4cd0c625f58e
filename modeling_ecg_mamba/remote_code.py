"""The code that is saved beside the weights, so that they run without this package."""

from pathlib import Path

ENTRY = "ecg_api"  # it imports every other file, so all classes load from one copy of the folder
PIPELINES = {  # each task's class, and the Auto class of its model
    "ecg-denoising": ("DenoisingPipeline", "AutoModel"),
    "ecg-classification": ("ClassificationPipeline", "AutoModelForSequenceClassification"),
    "ecg-feature-extraction": ("EmbeddingPipeline", "AutoModel"),
}
REQUIREMENTS = "numba>=0.68\nnumpy>=2\nscipy>=1.14\ntorch>=2.13\ntransformers>=5.27,<6\nwfdb>=7.2\n"


def code_files(folder: Path) -> dict[str, bytes]:
    """The files to write into `folder`, by name. Another program's files there are refused."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    files = {path.name: path.read_bytes() for path in sources if path.name != "__init__.py"}
    files["requirements.txt"] = REQUIREMENTS.encode()
    ours = (folder / f"{ENTRY}.py").exists()
    if not ours and (taken := [name for name in files if (folder / name).exists()]):
        raise FileExistsError(f"Saving would overwrite {folder / taken[0]}: choose another folder.")
    return files
