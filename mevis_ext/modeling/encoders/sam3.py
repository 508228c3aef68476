"""SAM 3's video model: every instance of a phrase, in memory that does not grow with the video."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from mevis_ext.common.errors import InputError, OutOfMemory
from mevis_ext.common.pretrained import load_pretrained, quietly
from mevis_ext.modeling.encoders.runtime import PublicModel, has_bfloat16
from mevis_ext.structures import Clip

_POINTER = ("object_pointer", "object_score_logits")
_LESS_MEMORY = (
    "SAM 3 has run out of memory. It resizes every frame to one size, so a smaller "
    "INPUT.MIN_SIZE_TEST does not help, and it needs more for each object in view. Free the GPU: "
    "run the vision-language model on another, or give its server a smaller share."
)


@dataclass(frozen=True)
class Instances:
    """One frame's. Attributes: ids, scores: N of each. masks: bool [N, H, W] at the clip's size."""

    ids: list[int]
    scores: list[float]
    masks: Tensor


class Sam3(PublicModel):
    def __init__(self, name: str, runtime: str = "pytorch") -> None:
        try:
            super().__init__(name, partial(_load, name), runtime)
        except InputError as error:
            raise InputError(
                f"{error} SAM 3's weights are gated: sign in at https://huggingface.co/facebook/sam3"
                ", accept the licence there, and once access is granted run `hf auth login`."
            ) from error
        if self.config.get("model_type") != "sam3_video":
            raise InputError(f"{name!r} is not a SAM 3 video model.")

    @property
    def is_converted(self) -> bool:
        return False

    def track(self, clip: Clip, phrase: str) -> Iterator[Instances]:
        """Yields each frame's instances, in order."""
        model, processor = self.module, self._processor
        session = processor.init_video_session(inference_device=self.device)
        # Given frames one by one, it would no longer drop the tracks that prove false.
        session.processed_frames = frames = _Frames(processor, clip)
        session.video_height, session.video_width = clip.size
        # The processor would not cut a long phrase to the model's positions.
        length = model.config.detector_config.text_config.max_position_embeddings
        cut = {"padding": "max_length", "max_length": length, "truncation": True}
        tokens = processor.tokenizer(phrase, return_tensors="pt", **cut).to(self.device)
        prompt = session.add_prompt(phrase)
        session.prompt_input_ids[prompt] = tokens.input_ids
        session.prompt_attention_masks[prompt] = tokens.attention_mask
        lowers = self.runtime == "auto" and self.device.type == "cuda" and has_bfloat16("cuda")
        outputs = model.propagate_in_video_iterator(session)
        for _ in range(len(clip)):
            try:
                with quietly(), torch.autocast(self.device.type, torch.bfloat16, lowers):
                    output = next(outputs)
                    for track_id, logits in output.obj_id_to_mask.items():
                        output.obj_id_to_mask[track_id] = _cleaned(
                            logits, model.config.fill_hole_area
                        )
                    found = processor.postprocess_outputs(session, output)
            except (torch.OutOfMemoryError, MemoryError) as error:
                raise OutOfMemory(_LESS_MEMORY) from error
            _forget(session, frames.latest, model.config.tracker_config)
            yield Instances(found["object_ids"].tolist(), found["scores"].tolist(), found["masks"])

    @cached_property
    def _processor(self) -> Any:
        from transformers import Sam3VideoProcessor

        return load_pretrained(Sam3VideoProcessor, self.name)


class _Frames:
    """Stands in for a session's table of frames, and prepares each when it is asked for."""

    def __init__(self, processor: Any, clip: Clip) -> None:
        self._prepare, self._images, self.latest = processor.video_processor, clip.images, 0

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, frame: int) -> Tensor:
        self.latest = frame
        video = self._images[frame][None]
        return self._prepare(videos=[video], return_tensors="pt").pixel_values_videos[0, 0]


def _forget(session: Any, frame: int, config: Any) -> None:
    """Drops what no later frame attends to."""
    oldest = frame - max(config.num_maskmem, config.max_object_pointers_in_encoder)
    outputs = session.output_dict_per_obj.values()
    for by_frame in (
        *(each["non_cond_frame_outputs"] for each in outputs),
        *session.mask_inputs_per_obj.values(),
        *session.frames_tracked_per_obj.values(),
        session.obj_id_to_tracker_score_frame_wise,
        session.suppressed_obj_ids,
    ):
        for index in [index for index in by_frame if index < oldest]:
            del by_frame[index]
    for prompted in (each["cond_frame_outputs"] for each in outputs):
        # Of all but the latest few, it reads only a vector each.
        for index in sorted(prompted)[: -max(config.max_cond_frame_num, 0)]:
            if index < oldest:
                prompted[index] = {name: prompted[index][name] for name in _POINTER}


def _load(name: str) -> Any:
    from transformers import Sam3VideoModel

    model = load_pretrained(Sam3VideoModel, name)
    # Its own suppression and filling of holes need a kernel from the hub, and are skipped without
    # a word if that fails. Ours give the same masks with and without a network.
    limits = model.score_threshold_detection, model.det_nms_thresh
    model.detector_model.register_forward_hook(lambda *call: _suppress(call[2], *limits))
    model.det_nms_thresh, model.fill_hole_area = 0.0, 0
    _remove_late(model)
    return model


def _remove_late(model: Any) -> None:
    """Keeps an object that hot-start drops until the frame's masks and scores have their ids.

    `transformers` removes it before, and then gives each later object its neighbour's mask.
    """
    execute, dropped = model.run_tracker_update_execution_phase, set[int]()

    def only_add(*, tracker_update_plan: dict[str, Any], **arguments: Any) -> None:
        dropped.clear()
        dropped.update(tracker_update_plan["obj_ids_newly_removed"])
        execute(
            tracker_update_plan=tracker_update_plan | {"obj_ids_newly_removed": ()}, **arguments
        )

    def step(*, inference_session: Any, **arguments: Any) -> Any:
        outputs = track(inference_session=inference_session, **arguments)
        for each in dropped:
            inference_session.remove_object(each)
        return outputs

    track = model._det_track_one_frame
    model.run_tracker_update_execution_phase, model._det_track_one_frame = only_add, step


def _cleaned(logits: Tensor, max_area: int) -> Tensor:
    """Args: logits: [1, h, w]. Holes up to that area are filled, and such specks removed."""
    values = logits[0].float().cpu().numpy().copy()
    for is_hole, logit in ((True, 0.1), (False, -0.1)):
        region = (values <= 0) if is_hole else (values > 0)
        _, pieces, stats, _ = cv2.connectedComponentsWithStats(region.view(np.uint8))
        limit = max_area if is_hole else min(max_area, region.sum() // 2)  # A tiny object stays.
        values[region & (stats[pieces, cv2.CC_STAT_AREA] <= limit)] = logit
    return torch.from_numpy(values)[None].to(logits)


def _suppress(output: Any, min_score: float, max_iou: float) -> None:
    """Non-maximum suppression by masks, in place."""
    scores = (output.pred_logits.sigmoid() * output.presence_logits.sigmoid())[0]
    rows = scores.argsort(descending=True)[: int((scores > min_score).sum()) if max_iou else 0]
    masks = (output.pred_masks[0, rows] > 0).flatten(1).float()
    shared, areas = (masks @ masks.T).float(), masks.sum(1)
    overlaps = (shared > max_iou * (areas[:, None] + areas - shared)).cpu()
    kept: list[int] = []
    for rank, row in enumerate(rows.tolist()):
        if overlaps[rank, kept].any():
            output.pred_logits[0, row] = -torch.inf
        else:
            kept.append(rank)
