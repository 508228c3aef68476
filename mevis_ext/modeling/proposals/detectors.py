"""The object detectors of `transformers`, behind one interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert, nms

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.modeling.encoders.frozen import Frozen
from mevis_ext.modeling.weights import digest_weights

FEATURE_DIM = 64
_SAME_OBJECT_IOU = 0.7
_MAX_DETECTIONS = 100
# Grounding DINO reads at most 256 tokens at once.
_NAMES_PER_PROMPT = 48


@dataclass(frozen=True)
class Detections:
    """One frame's K objects, on the CPU.

    Attributes:
        boxes: [K, 4], as in `Tracks`.
        scores: [K], how sure the detector is of each.
        classes: [K, C], each object's shares of the class names, which add up to 1.
        features: [K, FEATURE_DIM], the detector's own description of each.
    """

    boxes: Tensor
    scores: Tensor
    classes: Tensor
    features: Tensor


class Detector(nn.Module):
    """A detector with a fixed list of classes."""

    is_open = False

    def __init__(self, model: nn.Module, processor: Any) -> None:
        super().__init__()
        # Convolutions run faster in this layout.
        self.model = Frozen(model.to(memory_format=torch.channels_last))  # type: ignore[call-overload]
        self.processor = processor

    @cached_property
    def digest(self) -> str:
        return digest_weights(self.model.module)

    @property
    def device(self) -> torch.device:
        return self.model.module.device

    @property
    def class_names(self) -> list[str]:
        return [name for _, name in sorted(self.model.module.config.id2label.items())]

    def detect(self, image: Tensor, names: Sequence[str], min_score: float) -> Detections:
        """Args: image: uint8 RGB [3, H, W]. names: `class_names`, or any for an open detector."""
        boxes, scores, classes, features = self._propose(image, names)
        return _sift(boxes, scores, classes, features, min_score)

    def _propose(self, image: Tensor, names: Sequence[str]) -> tuple[Tensor, ...]:
        """Returns: for Q proposals, the fields of `Detections` as the model gives them."""
        # The processors' post-processing keeps one class of each box, and not which query it was.
        # Linking needs all class scores, and the query's features.
        outputs = self._run(image)
        logits = outputs.logits[0].float()
        if logits.shape[1] > len(names):  # The last class is "no object".
            classes = logits.softmax(-1)[:, :-1]
            # A camel's probability is split between horse and cow, but it is surely an object.
            scores = classes.sum(-1)
        else:
            classes = logits.sigmoid()
            scores = classes.amax(-1)
        return outputs.pred_boxes[0], scores, classes, _features(outputs, len(logits))

    def _run(self, image: Tensor, **options: Any) -> Any:
        size = getattr(self.processor, "image_processor", self.processor).size
        if size.get("shortest_edge") and size.get("longest_edge"):
            options["do_resize"] = False  # It takes any size, so INPUT.MIN_SIZE_TEST decides.
        inputs = self.processor(
            images=image, input_data_format="channels_first", return_tensors="pt", **options
        )
        return self.model(**inputs.to(self.device))


class OpenDetector(Detector):
    """A detector that is told what to look for."""

    is_open = True

    def _propose(self, image: Tensor, names: Sequence[str]) -> tuple[Tensor, ...]:
        parts = []
        for start in range(0, len(names), _NAMES_PER_PROMPT):
            prompt = list(names[start : start + _NAMES_PER_PROMPT])
            boxes, logits, outputs = self._ask(image, prompt)
            padding = (start, len(names) - start - len(prompt))
            classes = nn.functional.pad(logits.float().sigmoid(), padding)
            parts.append((boxes, classes.amax(-1), classes, _features(outputs, len(boxes))))
        return tuple(torch.cat(field) for field in zip(*parts, strict=True))

    def _ask(self, image: Tensor, names: list[str]) -> tuple[Tensor, Tensor, Any]:
        """Returns: boxes [Q, 4], logits [Q, len(names)], and the model's whole output."""
        kind = self.model.module.config.model_type
        if "grounding-dino" in kind:
            # It scores each token of one text, in which a full stop ends each name.
            text = " ".join(f"{name.replace('.', ' ')}." for name in names)
            outputs = self._run(image, text=text)
            ids, stop = outputs.input_ids[0], self.processor.tokenizer.convert_tokens_to_ids(".")
            ends = (ids == stop).nonzero()[:, 0].tolist()
            spans = zip([0, *ends], ends, strict=False)
            logits = [outputs.logits[0, :, before + 1 : end].amax(-1) for before, end in spans]
            return outputs.pred_boxes[0], torch.stack(logits, dim=1), outputs
        outputs = self._run(image, text=[names], truncation=True)
        if kind == "omdet-turbo":
            return outputs.decoder_coord_logits[0], outputs.decoder_class_logits[0], outputs
        boxes = outputs.pred_boxes[0]
        if kind == "owlv2":  # It pads the frame to a square.
            height, width = image.shape[1:]
            boxes = boxes * max(height, width) / boxes.new_tensor([width, height] * 2)
        return boxes, outputs.logits[0], outputs


def load_detector(name: str) -> Detector:
    """Args: name: a hub id or a folder."""
    import transformers

    config = load_pretrained(transformers.AutoConfig, name)
    if type(config) in transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING:
        return OpenDetector(
            load_pretrained(transformers.AutoModelForZeroShotObjectDetection, name),
            load_pretrained(transformers.AutoProcessor, name),
        )
    if type(config) in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
        return Detector(
            load_pretrained(transformers.AutoModelForObjectDetection, name),
            load_pretrained(transformers.AutoImageProcessor, name),
        )
    raise InputError(f"{name!r} is a {config.model_type} model, which is not an object detector.")


def _features(outputs: Any, count: int) -> Tensor:
    """The last state of each proposal, at one width for all models. Zeros if it is not given."""
    for name in ("class_embeds", "last_hidden_state"):
        if (states := outputs.get(name)) is not None:
            pooled = nn.functional.adaptive_avg_pool1d(states[0, -count:].float(), FEATURE_DIM)
            return nn.functional.layer_norm(pooled, [FEATURE_DIM])
    return torch.zeros(count, FEATURE_DIM)


def _sift(
    boxes: Tensor, scores: Tensor, classes: Tensor, features: Tensor, min_score: float
) -> Detections:
    """Keeps the likely proposals, one for each object. `boxes` are centres and sizes."""
    boxes, scores, classes, features = (x.float().cpu() for x in (boxes, scores, classes, features))
    boxes = box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1)
    rows = ((scores >= min_score) & (boxes[:, 2:] - boxes[:, :2] > 1e-3).all(1)).nonzero()[:, 0]
    rows = rows[nms(boxes[rows], scores[rows], _SAME_OBJECT_IOU)[:_MAX_DETECTIONS]]
    shares = nn.functional.normalize(classes[rows], p=1, dim=1)
    return Detections(boxes[rows], scores[rows], shares, features[rows])
