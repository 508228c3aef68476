"""The command's work on one video."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from textwrap import indent

from mevis_ext.cli.pick_options import chosen_picks
from mevis_ext.cli.predictor_options import build_predictor
from mevis_ext.cli.terminal import say
from mevis_ext.common.cache import digest
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import digest_files
from mevis_ext.common.progress import progress_bar
from mevis_ext.common.usage import usage_line
from mevis_ext.data.video_input import VideoSource, open_video
from mevis_ext.inference.output_folder import OVERLAY_NAME, OutputFolder
from mevis_ext.inference.outputs import save_outputs, save_preview
from mevis_ext.inference.picking import checked_picks
from mevis_ext.inference.predictor import Predictor
from mevis_ext.inference.results import Segmentation
from mevis_ext.structures import mask_json
from mevis_ext.visualization.candidates import worth_showing


class ModelError(InputError):
    """The model cannot be built, so no video can be done."""


class Segmenter:
    """Refuses all that it can before a model is downloaded or run, and loads that once."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args

    def __call__(self, path: Path, name: str, sentences: list[str], skips_done: bool) -> None:
        args, source = self._args, self._open(path, name)
        sentences, picks = chosen_picks(args, sentences)
        texts = [*sentences, *map(str, checked_picks(picks, source))]
        if args.preview:
            return self._preview(source, sentences)
        marks = [str(mark) for each in picks for mark in each.marks]
        model = digest(self._model, marks)
        folder = OutputFolder(
            args.output, source, len(texts), marks, append=args.append, overwrite=args.overwrite
        )
        with folder.held():
            earlier = folder.earlier()
            before = [each.text for each in earlier.sentences] if earlier else []
            same = earlier and (earlier.digest, earlier.model) == (source.digest, model)
            is_there = (before[-len(texts) :] if args.append else before) == texts
            if skips_done and same and is_there and folder.is_whole():
                return say(f"{source.name}: done already")
            folder.check()
            _introduce(source)
            if before and not args.append:
                listed = ", ".join(f'"{each}"' for each in before)
                say(f"This replaces the result for {listed}. With --append, it would be kept.")
            with progress_bar() as progress:
                result = self._predictor.segment(source, sentences, progress, picks=picks)
            _tell(result, folder.new_ids())
            with progress_bar() as progress:
                save_outputs(result, folder, progress, model=model)
        say(f"Masks: {folder.path}\nOverlay: {folder.path / OVERLAY_NAME}")

    def _open(self, path: Path, name: str) -> VideoSource:
        args = self._args
        excerpt = args.fps, args.start, args.end, args.folder_fps
        record = Path(args.output).expanduser() / name / mask_json.FILE_NAME
        if args.append and excerpt == (None,) * 4 and record.exists():
            origin = mask_json.read_masks(record).origin
            excerpt = origin.excerpt if origin else excerpt  # type: ignore[assignment]
        return replace(open_video(path, *excerpt), name=name)

    def _preview(self, source: VideoSource, sentences: list[str]) -> None:
        _introduce(source)
        with progress_bar() as progress:
            result = self._predictor.candidates(source, sentences, progress)
        _tell(result, [each.id for each in result.answers])
        tracks = worth_showing(result.candidates, result.chosen_ids)
        for row, track_id in enumerate(tracks.ids.tolist()):
            first, last = (source.times[i] for i in tracks.frames_of(row)[[0, -1]])
            label = tracks.labels[row] if tracks.labels else "object"
            say(f"--object {track_id}: {label}, from {first:.1f} to {last:.1f} s")
        if not len(tracks):
            say("The tracker found no object. Choose one with --point or --box.")
        say(f"Preview: {save_preview(result, self._args.output)}")

    @cached_property
    def _predictor(self) -> Predictor:
        try:
            return build_predictor(self._args)
        except (InputError, OSError) as error:
            raise ModelError(str(error)) from error

    @cached_property
    def _model(self) -> str:
        args = self._args
        given = [each for each in (args.config_file, args.weights) if each]
        files = [x for x in (Path(each).expanduser() for each in given) if x.is_file()]
        return digest(given, digest_files(files), args.opts)


def _introduce(source: VideoSource) -> None:
    seconds, (height, width) = source.end_time - source.times[0], source.size
    frames = f"{len(source)} frames over {seconds:.1f} s" if len(source) > 1 else "one frame"
    say(f"{source.name}: {frames}, {width}x{height}")


def _tell(result: Segmentation, ids: Sequence[str]) -> None:
    for number, answer in zip(ids, result.answers, strict=True):
        say(f'{number}: "{answer.sentence}"\n{indent(str(answer), "   ")}')
    if result.usage:
        say(f"Model: {usage_line(result.usage)}")
