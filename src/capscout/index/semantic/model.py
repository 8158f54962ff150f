"""Find the embedding model on disk, or download it from the Hugging Face hub."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from capscout.core.errors import ErrorKind, SourceFailure, UsageError
from capscout.files.private import make_private_folder
from capscout.settings import Settings

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_VOCABULARY = "tokenizer.json"
# The first is the one downloaded. A folder of the user's own may have any.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_EXTRA_MODULES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")


class ModelFiles(NamedTuple):
    weights: Path
    vocabulary: Path
    changed_at: tuple[int, int]  # so that a replaced model is loaded anew


def require_extra() -> None:
    if missing := [name for name in _EXTRA_MODULES if find_spec(name) is None]:
        raise UsageError(
            f"the semantic matcher needs {', '.join(missing)}: "
            "in capscout's clone, run `pip install '.[semantic]'`, then `capscout sync --model`"
        )


def find_model(settings: Settings) -> ModelFiles:
    folder = settings.model or _download_folder(settings)
    for name in _WEIGHTS:
        weights, vocabulary = folder / name, folder / _VOCABULARY
        try:
            changed_at = weights.stat().st_mtime_ns, vocabulary.stat().st_mtime_ns
        except OSError:
            continue
        return ModelFiles(weights, vocabulary, changed_at)
    if settings.model:
        raise UsageError(
            f"{folder}: no embedding model here, which takes {_VOCABULARY} and {_WEIGHTS[0]} or "
            f"{_WEIGHTS[-1]}; name another folder as `model` in the settings, or remove that "
            "setting and run `capscout sync --model`"
        )
    raise UsageError(
        "the semantic matcher has no model: run `capscout sync --model` to download it (23 MB), "
        "or name its folder as `model` in the settings"
    )


def download_model(settings: Settings) -> Path:
    """Download whichever of the model's two files is missing, and return their folder."""
    require_extra()
    folder = _download_folder(settings)
    missing = [name for name in (_VOCABULARY, _WEIGHTS[0]) if not (folder / name).is_file()]
    if missing and settings.network_forbidden:
        raise SourceFailure(
            f"{REPOSITORY}: cannot be downloaded offline; drop --offline and CAPSCOUT_OFFLINE",
            kind=ErrorKind.OFFLINE,
        )
    for name in missing:
        # Or the client also fetches a list of coding agents, to tell the hub which one runs it.
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download

        try:
            make_private_folder(folder)
            hf_hub_download(
                REPOSITORY,
                name,
                revision=REVISION,
                local_dir=folder,
                endpoint=settings.env.get("HF_ENDPOINT"),
                token=False,  # the model is public
            )
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            raise SourceFailure(
                f"{REPOSITORY}: could not download {name} into {folder} ({error}); try again, or "
                "name a folder that has the model as `model` in the settings",
                kind=ErrorKind.NETWORK,
            ) from None
    return folder


def _download_folder(settings: Settings) -> Path:
    # Settings that store nothing still find the model where `capscout sync --model` put it.
    cache = settings.cache_dir or Settings(env=settings.env).cache_dir
    assert cache is not None
    return cache / "models" / f"all-MiniLM-L6-v2-{REVISION[:8]}"
