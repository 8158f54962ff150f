"""Turn text into a unit vector, with a sentence-embedding model on ONNX Runtime."""

import hashlib
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from capscout.core.errors import UsageError

Vector = NDArray[np.float32]

MAX_TOKENS = 256  # the longest input that all-MiniLM-L6-v2 is published for
_MAX_CHARACTERS = MAX_TOKENS * 12


class Encoder:
    """A loaded model, which many threads may use at once."""

    def __init__(self, weights: Path, vocabulary: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts are short, and searches run side by side
        options.log_severity_level = 4
        try:
            model, tokens = weights.read_bytes(), vocabulary.read_bytes()
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_str(tokens.decode("utf-8-sig")).compile()
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.encode("a trial, to learn now if these files make no such model")
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise UsageError(
                f"{vocabulary.parent}: cannot load the embedding model ({error}); "
                "remove the folder, and `capscout sync --model` downloads a working one"
            ) from None
        # An English vocabulary spells other scripts letter by letter.
        russian = self._tokenizer.encode("информация", padding=None, truncation=None)
        self.is_multilingual = len(russian.ids) < 6
        digest = hashlib.sha256(model)
        digest.update(tokens)
        self.fingerprint = digest.hexdigest()[:16]

    def encode(self, text: str, most_tokens: int = MAX_TOKENS) -> Vector:
        # One text at a time: a quantised model scales by its whole batch, so in a batch a vector
        # would depend on its neighbours.
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        tokens = self._tokenizer.encode(text, padding=None, truncation=Truncation(most_tokens))
        ids = np.array([tokens.ids], dtype=np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: offered[name] for name in self._inputs})[0]
        vector: Vector = states[0].mean(axis=0, dtype=np.float32)
        return vector / np.linalg.norm(vector)
