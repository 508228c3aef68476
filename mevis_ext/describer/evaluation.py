"""Scoring the describer: its held-out loss, and CIDEr of the sentences that it writes."""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from detectron2.evaluation import DatasetEvaluator
from detectron2.utils import comm

from mevis_ext.common.files import write_json
from mevis_ext.data.multimodal.extras import multimodal_extra
from mevis_ext.describer.data.batch import Sample

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Description:
    """A generated sentence, with the name and the true sentences of its sample."""

    name: str
    sentence: str
    references: tuple[str, ...]


@dataclass(frozen=True)
class DescriberOutput:
    """
    Attributes:
        token_losses: The cross-entropy of each supervised token in a batch.
        sentences: One for each of its samples that has references, in order.
    """

    token_losses: Sequence[float]
    sentences: Sequence[str]


class DescriptionEvaluator(DatasetEvaluator):
    """Writes the scores and every sentence to `results.json` in its folder."""

    def __init__(self, output_dir: str | Path) -> None:
        with multimodal_extra():
            from pycocoevalcap.cider.cider import Cider

        self._cider = Cider()
        self._path = Path(output_dir) / "results.json"
        self.reset()

    def reset(self) -> None:
        self._loss, self._tokens = 0.0, 0
        self._descriptions: list[Description] = []

    def process(self, inputs: Sequence[Sample], outputs: DescriberOutput) -> None:
        self._loss += sum(outputs.token_losses)
        self._tokens += len(outputs.token_losses)
        described = [sample for sample in inputs if sample.references]
        for sample, sentence in zip(described, outputs.sentences, strict=True):
            self._descriptions.append(Description(sample.name, sentence, sample.references))

    def evaluate(self) -> dict[str, dict[str, float]]:
        """The loss per token, and CIDEr times 100. Empty on all processes but the main one."""
        shares = comm.gather((self._loss, self._tokens, self._descriptions))
        if not comm.is_main_process():
            return {}
        losses, tokens, parts = zip(*shares, strict=True)
        descriptions = [description for part in parts for description in part]
        loss = sum(losses) / sum(tokens) if sum(tokens) else math.nan
        cider, each_cider = self._score(descriptions)
        scores = {"loss": loss, "CIDEr": cider}
        sentences = [
            asdict(description) | {"CIDEr": score}
            for description, score in zip(descriptions, each_cider, strict=True)
        ]
        stored = {key: value if math.isfinite(value) else None for key, value in scores.items()}
        write_json(self._path, {"version": FORMAT_VERSION, **stored, "sentences": sentences}, 1)
        return {"describing": {"loss": loss, "CIDEr": 100 * cider}}

    def _score(self, descriptions: Sequence[Description]) -> tuple[float, list[float]]:
        truth = [[_words(text) for text in each.references] for each in descriptions]
        if not any(any(references) for references in truth):
            return math.nan, [0.0] * len(descriptions)
        written = [[_words(each.sentence)] for each in descriptions]
        mean, scores = self._cider.compute_score(dict(enumerate(truth)), dict(enumerate(written)))
        return float(mean), scores.tolist()


def _words(sentence: str) -> str:
    """Lower case and no punctuation. COCO's own tokenizer does the same, but needs Java."""
    return " ".join(re.findall(r"\w+", sentence.lower()))
