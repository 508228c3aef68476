"""The trained tracker: Mask2Former on each frame, its queries linked over time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.utils import comm
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from mevis_ext.common.errors import InputError
from mevis_ext.config.unread import name_idle_key
from mevis_ext.data.scene import Scene
from mevis_ext.modeling.encoders.runtime import has_bfloat16
from mevis_ext.modeling.events import log_scalar
from mevis_ext.modeling.precision import full_precision
from mevis_ext.modeling.stages import TRACKER_REGISTRY, Progress, Tracker
from mevis_ext.modeling.trackers.mask2former.backbones import (
    is_plain_vit,
    pixel_statistics,
    pretrained_part,
)
from mevis_ext.modeling.trackers.mask2former.features import AppearanceEncoder, PlaceCode
from mevis_ext.modeling.trackers.mask2former.losses import (
    QueryCriterion,
    QueryOutputs,
    matched_ious,
    visible_objects,
)
from mevis_ext.modeling.trackers.mask2former.network import new_mask2former, pretrained_mask2former
from mevis_ext.modeling.trackers.mask2former.tracks import (
    TrackBuilder,
    distractors,
    training_tracks,
)
from mevis_ext.structures import Clip, Tracks

_STRIDE = 32
_APPEARANCE_STAGE = 2  # The backbone's stage at stride 16.


@TRACKER_REGISTRY.register()
class QueryTracker(Tracker):
    """Learns from every annotated object of a video, and never sees a sentence."""

    provides = frozenset({"masks"})
    pixel_mean: Tensor
    pixel_std: Tensor

    @configurable
    def __init__(
        self,
        *,
        network: Any,
        criterion: QueryCriterion,
        pixel_mean: Sequence[float],
        pixel_std: Sequence[float],
        has_pretrained_backbone: bool = True,
        has_pretrained_decoder: bool = False,
        freeze_backbone: bool = False,
        activation_checkpointing: bool = False,
        window: int = 4,
        object_threshold: float = 0.5,
        max_tracks: int = 0,
        num_distractors: int = 3,
        bfloat16_backbone: bool = False,
    ) -> None:
        """
        Args:
            network: A `Mask2FormerForUniversalSegmentation`. All its classes count as one.
            pixel_mean, pixel_std: Of red, green and blue, from 0 to 255.
            bfloat16_backbone: Run a frozen backbone in bfloat16, where the device has it.
        """
        super().__init__()
        if window < 1 or min(num_distractors, max_tracks) < 0:
            raise InputError(
                "MODEL.QUERY_TRACKER.WINDOW must be at least 1, and DISTRACTORS and MAX_TRACKS at "
                "least 0."
            )
        self.mask2former, self.class_head = network.model, network.class_predictor
        self.embedding_dim = network.config.hidden_dim
        # A pretrained decoder starts from the features that it knows.
        self.place_code = PlaceCode(self.embedding_dim, starts_at_zero=has_pretrained_decoder)
        channels = self.mask2former.pixel_level_module.encoder.channels[_APPEARANCE_STAGE]
        self.look_encoder = AppearanceEncoder(channels, self.embedding_dim)
        self.key_head = nn.Linear(self.embedding_dim, self.embedding_dim // 2)
        self.criterion = criterion
        self.has_pretrained_backbone = has_pretrained_backbone
        self.activation_checkpointing = activation_checkpointing
        self.window, self.object_threshold, self.max_tracks = window, object_threshold, max_tracks
        self.num_distractors = num_distractors
        self.lowers_backbone = bfloat16_backbone and freeze_backbone
        if freeze_backbone:
            pretrained_part(self.mask2former.pixel_level_module.encoder).requires_grad_(False)
        if len(pixel_mean) != 3 or len(pixel_std) != 3 or min(pixel_std) <= 0:
            raise InputError(
                "MODEL.QUERY_TRACKER.PIXEL_MEAN and PIXEL_STD each take three numbers, for red, "
                "green and blue. Those of PIXEL_STD must be above 0."
            )
        for name, values in (("pixel_mean", pixel_mean), ("pixel_std", pixel_std)):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1).float(), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.QUERY_TRACKER
        if options.PRETRAINED:
            network = pretrained_mask2former(options.PRETRAINED)
        else:
            network = new_mask2former(
                backbone=options.BACKBONE,
                scratch_widths=options.SCRATCH_WIDTHS,
                hidden_dim=options.HIDDEN_DIM,
                encoder_layers=options.ENCODER_LAYERS,
                decoder_layers=options.DECODER_LAYERS,
                num_queries=options.NUM_QUERIES,
                drops_activations=options.DROP_NORM_ACTIVATIONS,
                vit_pyramid=options.VIT_PYRAMID,
            )
        if not is_plain_vit(network.model.pixel_level_module.encoder):
            name_idle_key(cfg, "MODEL.QUERY_TRACKER.VIT_PYRAMID", "the backbone is no plain ViT")
        mean, std = options.PIXEL_MEAN, options.PIXEL_STD
        if not (mean and std):
            stated = pixel_statistics(options.PRETRAINED or options.BACKBONE)
            mean, std = mean or stated[0], std or stated[1]
        return {
            "network": network,
            "pixel_mean": mean,
            "pixel_std": std,
            "criterion": QueryCriterion(
                points=options.LOSS_POINTS,
                class_weight=options.CLASS_WEIGHT,
                mask_weight=options.MASK_WEIGHT,
                dice_weight=options.DICE_WEIGHT,
                link_weight=options.LINK_WEIGHT,
            ),
            "has_pretrained_backbone": bool(options.PRETRAINED or options.BACKBONE),
            "has_pretrained_decoder": bool(options.PRETRAINED),
            "freeze_backbone": options.FREEZE_BACKBONE,
            "activation_checkpointing": cfg.MODEL.ACTIVATION_CHECKPOINTING,
            "window": options.WINDOW,
            "object_threshold": options.OBJECT_THRESHOLD,
            "max_tracks": options.MAX_TRACKS,
            "num_distractors": options.DISTRACTORS,
            "bfloat16_backbone": options.BFLOAT16_BACKBONE,
        }

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        if self.has_pretrained_backbone:
            yield from pretrained_part(self.mask2former.pixel_level_module.encoder).parameters()

    def settings(self, sentences: Sequence[str]) -> dict[str, Any]:
        return {
            "object_threshold": self.object_threshold,
            "max_tracks": self.max_tracks,
            "pixel_statistics": [self.pixel_mean.tolist(), self.pixel_std.tolist()],
            "bfloat16": self._uses_bfloat16(),
        }

    def track(self, clip: Clip, sentences: Sequence[str], progress: Progress) -> Tracks:
        builder = TrackBuilder(clip.size, clip.times, self.object_threshold, self.max_tracks)
        for images in _windows(clip, self.window):
            found = _proposals(self._propose(torch.stack(images)))
            scores, masks = found.objectness[-1].sigmoid(), found.masks[-1].float()
            if scores.isnan().any() or masks.isnan().any():  # It would pass for "no object".
                raise InputError(
                    "the tracker's outputs are NaN. Its training may have diverged, or it may "
                    "overflow in half precision."
                )
            with full_precision(scores.device):
                for frame in zip(images, scores, masks, found.embeddings, found.keys, strict=True):
                    builder.add(*frame)
            progress(len(images))
        return builder.finish(self.embedding_dim).to(self.pixel_mean.device)

    def losses(
        self, images: Sequence[Tensor], scenes: Sequence[Scene]
    ) -> tuple[dict[str, Tensor], list[Tracks]]:
        device = self.pixel_mean.device
        truths = [scene.masks.transpose(0, 1).to(device) for scene in scenes]
        mask_count = _mean_over_processes(sum(int(visible_objects(t).sum()) for t in truths))
        totals: dict[str, Any] = defaultdict(float)
        tracks, ious = [], []
        all_proposals = self._propose_clips(images)
        with full_precision(device):
            for proposals, truth, clip, scene in zip(
                all_proposals, truths, images, scenes, strict=True
            ):
                losses, matches = self.criterion(proposals, truth, max(mask_count, 1))
                losses["loss_class"] = losses["loss_class"] / len(scenes)
                for name, loss in losses.items():
                    totals[name] += loss
                others = distractors(proposals, matches, self.num_distractors)
                queries = torch.cat([matches, others], dim=1)
                tracks.append(training_tracks(proposals, queries, clip, scene.times, scene.camera))
                ious.append(matched_ious(proposals, matches, truth))
        if len(overlaps := torch.cat(ious)):
            log_scalar("train_iou", float(overlaps.mean()))
        return dict(totals), tracks

    def _uses_bfloat16(self) -> bool:
        return self.lowers_backbone and has_bfloat16(self.pixel_mean.device.type)

    def _propose_clips(self, clips: Sequence[Tensor]) -> list[QueryOutputs]:
        """Clips of one size pass through the network together, and none is ever padded."""
        by_size = defaultdict(list)
        for index, clip in enumerate(clips):
            by_size[clip.shape[1:]].append(index)
        proposals = {}
        for indices in by_size.values():
            # Moved first: a checkpoint replays the random numbers of its argument's device.
            images = torch.cat([clips[index] for index in indices]).to(self.pixel_mean.device)
            if self.activation_checkpointing:
                # Frame by frame, so that the backward pass holds one frame's activations.
                frames = [
                    checkpoint(self._propose, x, use_reentrant=False) for x in images.split(1)
                ]
                outputs = [torch.cat(parts) for parts in zip(*frames, strict=True)]
            else:
                outputs = self._propose(images)
            lengths = [len(clips[index]) for index in indices]
            for index, *parts in zip(indices, *(x.split(lengths) for x in outputs), strict=True):
                proposals[index] = _proposals(parts)
        return [proposals[index] for index in range(len(clips))]

    def _propose(self, images: Tensor) -> list[Tensor]:
        """uint8 [T, 3, H, W] to the fields of `QueryOutputs`, each with the frames first."""
        pixels = (images.to(self.pixel_mean.device) - self.pixel_mean) / self.pixel_std
        # Stretched rather than padded, so that masks and boxes always span the whole frame.
        size = tuple(max(2, round(side / _STRIDE)) * _STRIDE for side in pixels.shape[2:])
        if size != pixels.shape[2:]:
            pixels = F.interpolate(pixels, size, mode="bilinear", align_corners=False)
        lowers = self._uses_bfloat16()  # Else the trainer's mixed precision, if any, stays on.
        with torch.autocast(pixels.device.type, torch.bfloat16) if lowers else nullcontext():
            stages = self.mask2former.pixel_level_module.encoder(pixels)[0]
        stages = [each.float() for each in stages]
        with full_precision(pixels.device):  # Deformable attention samples at coordinates.
            maps = self.mask2former.pixel_level_module.decoder(stages)
        decoded = self.mask2former.transformer_module(
            [self.place_code(each) for each in maps.multi_scale_features],
            self.place_code(maps.mask_features),
        )
        states = torch.stack(decoded.intermediate_hidden_states).permute(2, 0, 1, 3)
        classes = self.class_head(states).float()
        objectness = classes[..., :-1].logsumexp(-1) - classes[..., -1]  # The last is "no object".
        masks, features = decoded.masks_queries_logits, stages[_APPEARANCE_STAGE]
        embeddings = self.look_encoder(states[:, -1], masks[-1], features, pixels).float()
        keys = F.normalize(self.key_head(embeddings).float(), dim=-1)
        return [objectness, embeddings, keys, *masks]


def _windows(clip: Clip, size: int) -> Iterator[list[Tensor]]:
    """Decodes one window ahead, so that a GPU does not wait for it."""

    def read(start: int) -> list[Tensor]:
        return [clip.images[frame] for frame in range(start, min(start + size, len(clip)))]

    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(read, 0)
        for start in range(0, len(clip), size):
            images, upcoming = upcoming.result(), reader.submit(read, start + size)
            yield images


def _proposals(outputs: Sequence[Tensor]) -> QueryOutputs:
    objectness, embeddings, keys, *masks = outputs
    return QueryOutputs(objectness.transpose(0, 1), masks, embeddings, keys)


def _mean_over_processes(count: int) -> float:
    # So that every mask weighs the same, whichever process it falls to.
    return sum(comm.all_gather(count)) / comm.get_world_size()
