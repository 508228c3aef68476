"""Where released modules and names have gone. Nothing new should import them from here."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# From a package to another: its modules, with their new names if they have any.
_MOVES = {
    ("language", "language"): "subjects:noun_phrases",
    ("language", "language.parsing"): "clauses concepts kinds query reading spatial words",
    ("language", "modeling.encoders"): "meaning",
    ("data", "data.transforms"): "augmentation clip_reader plan view",
    ("data.datasets", "data.datasets.benchmarks"): "expressions mevis ref_davis ref_youtube_vos "
    "refcoco revos",
    ("data.datasets", "data.datasets.scenes"): "scene_sentences:sentences scene_shapes:shapes",
    ("data.multimodal", "describer.data"): "batch caption_source object_source region_source "
    "sources track_prompt vocabulary",
    ("modeling", "describer"): "crop_encoder describer:model language_model",
    ("modeling", "modeling.encoders"): "colors frozen",
    ("modeling", "modeling.motion"): "camera",
    ("modeling.selectors", "modeling.encoders"): "text_encoder:text",
    ("modeling.selectors", "modeling.motion"): "trajectory:features",
    ("modeling.selectors.rules", "modeling.motion"): "course:trajectory",
    ("modeling.trackers", "modeling.proposals"): "detectors",
    ("modeling.trackers", "modeling.trackers"): "detector_tracker:detector",
    ("modeling.trackers", "modeling.trackers.association"): "box_linking:boxes "
    "box_stitching:stitching query_linker:queries",
    ("modeling.trackers", "modeling.trackers.mask2former"): "query:tracker query_features:features "
    "query_losses:losses query_network:network query_tracks:tracks",
    (
        "modeling.renderers",
        "modeling.renderers.sam2",
    ): "sam2_follower:masklet sam2_renderer:renderer",
    ("evaluation", "describer"): "descriptions:evaluation",
    ("evaluation", "evaluation.diagnosis"): "dataset_check video_result",
    ("evaluation", "evaluation.io"): "file_tree inference_folder predictions saved",
    ("evaluation", "evaluation.protocols"): "merged scoring summary truth",
    ("engine", "common"): "stopping",
    ("engine", "describer"): "describing:task track_descriptions:inference",
    ("engine", "inference"): "output_folder outputs predictor segmentation:results",
    ("engine", "modeling"): "build checkpoint",
}
MODULES = {
    f"mevis_ext.{old}.{name.split(':')[0]}": f"mevis_ext.{new}.{name.split(':')[-1]}"
    for (old, new), names in _MOVES.items()
    for name in names.split()
}
# By released module: its names that changed or left it, and what they are now.
NAMES = {
    "modeling": "Describer:describer.model.Describer",
    "structures.mask_json": "ObjectMasks:forwarding._object SentenceMasks:forwarding._answer",
    "engine.segmentation": "StageProgress:common.progress.StageProgress "
    "no_progress:common.progress.no_progress tracking_progress:common.progress.begin_stage",
    "data.multimodal.track_prompt": "Sightings:Tracklet",
    "data.datasets.annotation_files": "decode_text:common.text.decode_text",
    "engine.console": "progress_bar:common.progress.with_progress_bar",
    "cli.terminal": "progress_bar:common.progress.progress_bar",
    "evaluation.diagnosis": "verdict_on:evaluation.diagnosis.failures.verdict_on "
    "TrackChoices:evaluation.diagnosis.failures.TrackChoices",
    "modeling.selectors.rules.course": "Course:Trajectory courses_of:trajectories_of",
    "modeling.trackers.box_linking": "Sighting:Detection Trail:Tracklet Handover:Relink "
    "overlap:structures.boxes.iou",
    "modeling.trackers.query_linker": "Trail:Tracklet",
    "modeling.trackers.query_features": "LookEncoder:AppearanceEncoder",
    "modeling.renderers.sam2_follower": "Follower:Masklet Encoding:modeling.encoders.sam2.Encoding",
}


def renamed(module: str) -> Callable[[str], Any]:
    """Returns: a `__getattr__` for the module."""
    names = dict(each.split(":") for each in NAMES.get(module.partition(".")[2], "").split())

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, _, new_name = names[name].rpartition(".")
        return getattr(import_module(f"mevis_ext.{home}" if home else module), new_name)

    return find


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        moved = vars(import_module(MODULES[module.__name__]))
        vars(module).update({n: v for n, v in moved.items() if not n.startswith("__")})
        vars(module)["__getattr__"] = renamed(module.__name__)


def install() -> None:
    sys.meta_path.append(_Forwarder())


def _object(id: int, score: float, masks: Any, label: str | None = None) -> Any:
    return import_module("mevis_ext.structures.results").ChosenObject(id, score, label, masks)


def _answer(id: str, text: str, objects: Any, reasons: Any = (), unused_words: Any = ()) -> Any:
    results = import_module("mevis_ext.structures.results")
    return results.Answer(text, objects, reasons, unused_words, id)
