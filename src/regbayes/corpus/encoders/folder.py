"""What a model's folder says about how to run it, in the layout of sentence-transformers."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from regbayes.corpus.encoders.model import MAX_TOKENS
from regbayes.errors import listing

_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


def _read(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else default
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON ({error})") from None


def modules(folder: Path) -> list[tuple[str, Path]]:
    """The class and the folder of each of the model's steps."""
    return [(step["type"], folder / step["path"]) for step in _read(folder / "modules.json", [])]


def is_plain(folder: Path) -> bool:
    """Whether a model and a pooling step are all that there is to run."""
    steps = {kind.rpartition(".")[2] for kind, _ in modules(folder)}
    prompt = _read(folder / "config_sentence_transformers.json", {}).get("default_prompt_name")
    return not prompt and steps <= {"Transformer", "Pooling", "Normalize"}


def onnx_file(folder: Path) -> Path | None:
    """The ONNX model of a plain folder."""
    found = sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")])
    if not is_plain(folder) or not found:
        return None
    if not (folder / "tokenizer.json").is_file():
        raise ValueError("it has an ONNX model, but no tokenizer.json")
    for usual in ("model_quantized.onnx", "model.onnx"):
        for path in found:
            if path.name == usual:
                return path
    if len(found) > 1:
        names = listing(path.name for path in found)
        raise ValueError(f"it has several ONNX models ({names}); name one of them model.onnx")
    return found[0]


def pooling(folder: Path) -> tuple[str, ...]:
    """The ways in which token vectors become one vector. Several are set end to end."""
    places = [path for kind, path in modules(folder) if kind.endswith(".Pooling")]
    config = _read((places or [folder / "1_Pooling"])[0] / "config.json", {})
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
    modes = config.get("pooling_mode") or flagged or "mean"
    return (modes,) if isinstance(modes, str) else tuple(modes)


def max_tokens(folder: Path) -> int:
    own = _read(folder / "sentence_bert_config.json", {}).get("max_seq_length")
    return min(own or MAX_TOKENS, MAX_TOKENS)
