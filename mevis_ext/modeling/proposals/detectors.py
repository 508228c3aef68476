"""The object detectors of `transformers`, behind one interface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import box_convert, nms

from mevis_ext.common.cache import Cache, digest
from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.modeling.encoders.runtime import PublicModel

FEATURE_DIM = 64
_SAME_OBJECT_IOU = 0.7
# Grounding DINO reads at most 256 tokens at once.
_MAX_TOKENS = 256
_NAMES_PER_PROMPT = 48
# Of one image, the fields of `Detections` as the model gives them.
_Proposals = tuple[Tensor, Tensor, Tensor, Tensor]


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

    def __getitem__(self, rows: np.ndarray) -> "Detections":
        return Detections(*(each[torch.from_numpy(rows)] for each in vars(self).values()))

    @staticmethod
    def cat(parts: Sequence["Detections"]) -> "Detections":
        return Detections(*map(torch.cat, zip(*(vars(x).values() for x in parts), strict=True)))


class Detector(PublicModel):
    """A detector with a fixed list of classes."""

    is_open = False

    def __init__(
        self, name: str, runtime: str = "pytorch", cache: Cache | None = None, int8: bool = False
    ) -> None:
        super().__init__(name, self._load_model, runtime, int8)
        self.cache, self._int8 = cache, "model.backbone" if int8 else ""

    @cached_property
    def processor(self) -> Any:
        from transformers import AutoImageProcessor, AutoProcessor

        return load_pretrained(AutoProcessor if self.is_open else AutoImageProcessor, self.name)

    @cached_property
    def class_names(self) -> list[str]:
        return self.facts(_class_names)

    def detect(self, image: Tensor, names: Sequence[str], min_score: float) -> Detections:
        """Args: image: uint8 RGB [3, H, W]. names: `class_names`, or any for an open detector."""
        return self.detect_batch([image], names, min_score)[0]

    def detect_batch(
        self, images: Sequence[Tensor], names: Sequence[str], min_score: float
    ) -> list[Detections]:
        """As `detect`, for images of one size."""
        keys = [digest(self.digest, each.numpy(), list(names), min_score) for each in images]
        stored = [self.cache and self.cache.get_tensors("detections", key) for key in keys]
        found = {row: Detections(**each) for row, each in enumerate(stored) if each}
        if rows := [row for row in range(len(images)) if row not in found]:
            for row, each in zip(
                rows, self._propose([images[x] for x in rows], names), strict=True
            ):
                found[row] = _sift(*each, min_score)
                if self.cache:
                    self.cache.put_tensors("detections", keys[row], vars(found[row]))
        return [found[row] for row in range(len(images))]

    def _load_model(self) -> Any:
        import transformers

        kind = f"AutoModelFor{'ZeroShot' if self.is_open else ''}ObjectDetection"
        # Convolutions run faster in this layout.
        model = load_pretrained(getattr(transformers, kind), self.name)
        return model.to(memory_format=torch.channels_last)

    @cached_property
    def _detr_scaling(self) -> list[list[float]] | None:
        return self.facts(_scaling) if self.config["model_type"] == "detr" else None

    def _propose(self, images: Sequence[Tensor], names: Sequence[str]) -> list[_Proposals]:
        # The processors' post-processing keeps one class of each box, and not which query it was.
        # Linking needs all class scores, and the query's features.
        if not (scaling := self._detr_scaling):  # Other families bake the size into a trace.
            return [self._read(self._run(each), names) for each in images]
        pixels = torch.stack(list(images)).to(self.device).float()
        (states,) = self.run(
            _detr_states, pixels, free=[(0, 2, 3)], int8=self._int8, scaling=scaling
        )
        outputs = self.run(_detr_heads, states, free=[(0,)], exact=True)
        fields = "logits", "pred_boxes", "last_hidden_state"
        return [
            self._read(dict(zip(fields, each, strict=True)), names)
            for each in zip(*(x.split(1) for x in (*outputs, states)), strict=True)
        ]

    def _read(self, outputs: Any, names: Sequence[str]) -> _Proposals:
        logits = outputs["logits"][0].float()
        if logits.shape[1] > len(names):  # The last class is "no object".
            classes = logits.softmax(-1)[:, :-1]
            # A camel's probability is split between horse and cow, but it is surely an object.
            scores = classes.sum(-1)
        else:
            classes = logits.sigmoid()
            scores = classes.amax(-1)
        return outputs["pred_boxes"][0], scores, classes, _features(outputs, len(logits))

    def _run(self, image: Tensor, **options: Any) -> Any:
        if _takes_any_size(self.processor):
            # INPUT.MIN_SIZE_TEST decides, but a processor may still round to whole patches.
            shortest, longest = sorted(image.shape[1:])
            options["size"] = {"shortest_edge": shortest, "longest_edge": longest}
        inputs = self.processor(
            images=image, input_data_format="channels_first", return_tensors="pt", **options
        )
        return self.module(**inputs.to(self.device))


class OpenDetector(Detector):
    """A detector that is told what to look for."""

    is_open = True

    def _propose(self, images: Sequence[Tensor], names: Sequence[str]) -> list[_Proposals]:
        return [self._propose_one(each, names) for each in images]

    def _propose_one(self, image: Tensor, names: Sequence[str]) -> _Proposals:
        parts = []
        for start, prompt in self._prompts(names):
            boxes, logits, outputs = self._ask(image, prompt)
            padding = (start, len(names) - start - len(prompt))
            classes = nn.functional.pad(logits.float().sigmoid(), padding)
            parts.append((boxes, classes.amax(-1), classes, _features(outputs, len(boxes))))
        boxes, scores, classes, features = map(torch.cat, zip(*parts, strict=True))
        return boxes, scores, classes, features

    def _prompts(self, names: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """The names in groups that fit the model's text, each with the place of its first."""
        room = self.config.get("max_text_len", _MAX_TOKENS) - 2  # Less the two that enclose it.
        start, prompt, used = 0, list[str](), 0
        for name in names:
            if "grounding-dino" in self.config["model_type"]:
                tokenizer = self.processor.tokenizer
                tokens = tokenizer.tokenize(name.replace(".", " "))[: room - 1]
                name, length = (
                    tokenizer.convert_tokens_to_string(tokens) or "object",
                    len(tokens) + 2,
                )
            else:
                length = 0
            if prompt and (used + length > room or len(prompt) == _NAMES_PER_PROMPT):
                yield start, prompt
                start, prompt, used = start + len(prompt), [], 0
            prompt, used = [*prompt, name], used + length
        yield start, prompt

    def _ask(self, image: Tensor, names: list[str]) -> tuple[Tensor, Tensor, Any]:
        """Returns: boxes [Q, 4], logits [Q, len(names)], and the model's whole output."""
        kind = self.config["model_type"]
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


def load_detector(
    name: str, runtime: str = "pytorch", cache: Cache | None = None, int8: bool = False
) -> Detector:
    """Args: name: a hub id or a folder."""
    kind = OpenDetector if Detector(name).facts(_is_open) else Detector
    return kind(name, runtime, cache, int8)


def _is_open(detector: Detector) -> bool:
    import transformers

    config = load_pretrained(transformers.AutoConfig, detector.name)
    if type(config) in transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING:
        return True
    if type(config) in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
        return False
    raise InputError(
        f"{detector.name!r} is a {config.model_type} model, which is not an object detector."
    )


def _class_names(detector: Detector) -> list[str]:
    return [name for _, name in sorted(detector.module.config.id2label.items())]


def _takes_any_size(processor: Any) -> bool:
    own = getattr(processor, "image_processor", processor)
    is_bounded = own.size.get("shortest_edge") and own.size.get("longest_edge")
    return bool(is_bounded) and not getattr(own, "pad_size", None)


def _scaling(detector: Detector) -> list[list[float]] | None:
    """The mean and spread of each colour, if taking those out is all that the processor does."""
    own = detector.processor
    if not (_takes_any_size(own) and own.do_rescale and own.do_normalize):
        return None
    return [[x / own.rescale_factor for x in each] for each in (own.image_mean, own.image_std)]


def _detr_states(model: Any, pixels: Tensor, *, scaling: list[list[float]]) -> list[Tensor]:
    mean, std = torch.tensor(scaling).to(pixels)[..., None, None]
    return [model.model((pixels - mean) / std).last_hidden_state]


def _detr_heads(model: Any, states: Tensor) -> list[Tensor]:
    return [model.class_labels_classifier(states), model.bbox_predictor(states).sigmoid()]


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
    rows = rows[nms(boxes[rows], scores[rows], _SAME_OBJECT_IOU)]
    shares = nn.functional.normalize(classes[rows], p=1, dim=1)
    return Detections(boxes[rows], scores[rows], shares, features[rows])
