"""Finds a database on disk, or downloads it from PhysioNet."""

import hashlib
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import datasets
import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter, Retry
from tqdm.auto import tqdm

from modeling_ecg_mamba.credits import DATABASES

CHECKSUMS = "SHA256SUMS.txt"
CONNECTIONS, TIMEOUT_SECONDS = 8, 60
MAX_DEPTH = 5  # wget's physionet.org/files/incartdb/1.0.0/files

_thread = threading.local()


def find_root(folder: str | Path, marker: str) -> Path:
    """The folder at or below `folder` that holds `marker`, wherever wget or unzip put it."""
    top = Path(folder).expanduser()
    for depth in range(MAX_DEPTH + 1):
        if len(found := sorted({path.parent for path in top.glob("*/" * depth + marker)})) > 1:
            raise ValueError(f"{top} holds {marker} more than once: name one of its folders.")
        if found:
            return found[0].resolve()
    raise FileNotFoundError(f"There is no {marker} in or below {top}.")


def locate(database: str, data_dir: str | Path | None, marker: str, needed: str) -> Path:
    """A database's root. Without `data_dir`, the files that match `needed` are downloaded."""
    return find_root(download(database, needed) if data_dir is None else data_dir, marker)


def download(database: str, needed: str) -> Path:
    """Fetch the files that match the regular expression, where the cache lacks them."""
    slug, version = DATABASES[database].slug, DATABASES[database].version
    server = os.environ.get("ECG_MAMBA_PHYSIONET", "https://physionet.org/files").rstrip("/")
    url, root = f"{server}/{slug}/{version}", Path(datasets.config.HF_DATASETS_CACHE, "physionet")
    folder = root / slug / version
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(root / f"{slug}.lock"):
        if not (folder / CHECKSUMS).exists():
            _fetch(f"{url}/{CHECKSUMS}", folder / CHECKSUMS, None)
        sums = _checksums(folder / CHECKSUMS)
        names = [name for name in sums if re.fullmatch(needed, name)]
        missing = [name for name in names if not (folder / name).exists()]
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            done = pool.map(
                lambda name: _fetch(f"{url}/{name}", folder / name, sums[name]), missing
            )
            progress = {"initial": len(names) - len(missing), "total": len(names), "unit": "file"}
            for _ in tqdm(done, f"Downloading {slug}", disable=not missing, **progress):
                pass
    return folder


def _checksums(path: Path) -> dict[str, str]:
    listed = re.findall(r"^([0-9a-f]{64}) +\*?(\S.*)$", path.read_text("utf-8", "replace"), re.M)
    names = [PurePosixPath(name.replace("\\", "/").replace(":", "/../")) for _, name in listed]
    if not listed or any(name.is_absolute() or ".." in name.parts for name in names):
        path.unlink()
        raise OSError(f"The server's {CHECKSUMS} is no list of this database's files.")
    return {name: digest for digest, name in listed}


def _session() -> requests.Session:
    if not hasattr(_thread, "session"):
        _thread.session, retry = requests.Session(), Retry(3, connect=1, backoff_factor=0.5)
        retry.status_forcelist = (429, 500, 502, 503, 504)
        for scheme in ("http://", "https://"):
            _thread.session.mount(scheme, HTTPAdapter(max_retries=retry))
    return _thread.session


def _fetch(url: str, path: Path, checksum: str | None) -> None:
    """A file gets its name only once it is whole, and a partial one is resumed."""
    partial = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    have = partial.stat().st_size if checksum and partial.exists() else 0
    # Uncompressed, so that a range counts the file's own bytes.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with _session().get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            if not (have and reply.status_code == 416):  # which says that there is no more
                reply.raise_for_status()
                with partial.open("ab" if reply.status_code == 206 else "wb") as file:
                    file.writelines(reply.iter_content(2**14))
    except requests.RequestException as error:
        raise OSError(
            f"Could not download {url} ({type(error).__name__}). Run this again to resume, or "
            "pass data_dir= for a copy that you have."
        ) from error
    with partial.open("rb") as file:
        sound = checksum in (None, hashlib.file_digest(file, "sha256").hexdigest())
    if sound:
        partial.replace(path)
        return
    partial.unlink()
    if not have:
        raise OSError(f"{url} does not match its checksum.")
    _fetch(url, path, checksum)
