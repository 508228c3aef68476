"""The command's work on one video."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from textwrap import indent

from mevis_ext.cli.pick_options import chosen_picks
from mevis_ext.cli.predictor_options import build_predictor
from mevis_ext.cli.terminal import say
from mevis_ext.common.cache import Cache, digest, result_cache
from mevis_ext.common.errors import InputError, ModelError
from mevis_ext.common.progress import progress_bar
from mevis_ext.common.usage import usage_line
from mevis_ext.data.video_input import VideoSource, open_video
from mevis_ext.data.video_input.decoding import MissingFrameError
from mevis_ext.data.video_input.opening import open_recorded
from mevis_ext.inference.output_folder import OVERLAY_NAME, OutputFolder
from mevis_ext.inference.outputs import save_outputs, save_preview
from mevis_ext.inference.picking import checked_picks
from mevis_ext.inference.predictor import Predictor
from mevis_ext.inference.results import Segmentation
from mevis_ext.inference.review import summary
from mevis_ext.modeling.fingerprint import fingerprint, settings_of
from mevis_ext.structures import mask_json
from mevis_ext.structures.picks import Pick
from mevis_ext.structures.results import Answer, VideoMasks

_ANNOUNCED = 4  # The most objects that are named for one sentence.


class Segmenter:
    """Refuses all that it can before a model is downloaded or run, and loads that once."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args

    def __call__(self, path: Path, name: str, sentences: list[str], skips_done: bool) -> bool:
        """Returns: whether it is done, which it is not if an answer fell back."""
        try:
            return self._segment(self._open(path, name), sentences, skips_done)
        except MissingFrameError:
            say(f"{name}: some frames cannot be decoded. Starting again without them.")
            return self._segment(self._open(path, name, check=True), sentences, skips_done)

    def _segment(self, source: VideoSource, sentences: list[str], skips_done: bool) -> bool:
        args = self._args
        sentences, picks = chosen_picks(args, sentences)
        if args.append:
            sentences, picks = self._unanswered(source, sentences, picks)
            if not (sentences or picks):
                say(f"{source.name}: done already")
                return True
        texts = [*sentences, *map(str, checked_picks(picks, source))]
        marks = [str(mark) for each in picks for mark in each.marks]
        folder = OutputFolder(
            args.output, source, len(texts), marks, append=args.append, overwrite=args.overwrite
        )
        if args.preview:
            self._preview(source, sentences, folder)
            return True
        with folder.held():
            earlier = folder.earlier()
            before = [each.text for each in earlier.sentences] if earlier else []
            keys = partial(self._keys, source, sentences, picks)  # They need the model.
            may_skip = skips_done and not (args.append or args.overwrite) and before == texts
            if may_skip and folder.is_whole() and _keys_in(earlier) == keys():
                folder.follow_video()
                say(f"{source.name}: done already")
                return True
            folder.check()
            _print_source(source)
            if before and not args.append:
                listed = ", ".join(f'"{each}"' for each in before)
                say(f"This replaces the result for {listed}. With --append, it would be kept.")
            recorded, own = _keys_in(earlier) if args.append else [], keys()
            with _resumable(result_cache(self._predictor.cfg), digest(own)):
                with progress_bar() as progress:
                    result = self._predictor.segment(source, sentences, progress, picks=picks)
                _print_choices(result.answers)
                for key, usage in zip(own, result.usages, strict=True):
                    recorded.append("fallback" if usage.get("fallbacks") else key)
                with progress_bar() as progress:
                    save_outputs(result, folder, progress, model=" ".join(recorded))
            # As they were saved, since an object may have got another id or no mask.
            _print_answers(
                result,
                mask_json.read_masks(folder.path / mask_json.FILE_NAME).sentences[-len(own) :],
            )
        say(f"Masks: {folder.path}\nOverlay: {folder.path / OVERLAY_NAME}")
        if fallbacks := result.usage.get("fallbacks"):
            say(f"{source.name}: not done, as {fallbacks} of its answers fell back. Run it again.")
        return not fallbacks

    def _unanswered(
        self, source: VideoSource, sentences: list[str], picks: list[Pick]
    ) -> tuple[list[str], list[Pick]]:
        """Without those that the result holds from the same model, whatever was asked with them."""
        folder = OutputFolder(self._args.output, source, 0, append=True)
        with folder.held():
            if {x.text for x in folder.kept()}.isdisjoint(map(str, (*sentences, *picks))):
                return sentences, picks
            folder.follow_video()
            held = {key.partition("-")[0] for key in _keys_in(folder.earlier())}
        keys = (key.partition("-")[0] for key in self._keys(source, sentences, picks))
        sentences = [each for each in sentences if next(keys) not in held]
        return sentences, [each for each in picks if next(keys) not in held]

    def _open(self, path: Path, name: str, check: bool = False) -> VideoSource:
        args = self._args
        excerpt = args.fps, args.start, args.end, args.folder_fps
        record = Path(args.output).expanduser() / name / mask_json.FILE_NAME
        if args.append and record.exists():
            earlier = mask_json.read_masks(record)
            if earlier.origin and excerpt in ((None,) * 4, earlier.origin.excerpt):
                return replace(open_recorded(path, earlier), name=name)
        return replace(open_video(path, *excerpt, check=check), name=name)

    def _preview(self, source: VideoSource, sentences: list[str], folder: OutputFolder) -> None:
        folder.check_video()
        _print_source(source)
        with progress_bar() as progress:
            result = self._predictor.candidates(source, sentences, progress)
        _print_answers(result, result.answers)
        tracks = result.shown_candidates()
        for row, track_id in enumerate(tracks.ids.tolist()):
            first, last = (source.times[i] for i in tracks.frames_of(row)[[0, -1]])
            label = tracks.labels[row] if tracks.labels else "object"
            say(f"--object {track_id}: {label}, from {first:.1f} to {last:.1f} s")
        if not len(tracks):
            say("The tracker found no object. Choose one with --point or --box.")
        say(f"Preview: {save_preview(result, folder)}")

    @cached_property
    def _predictor(self) -> Predictor:
        try:
            return build_predictor(self._args)
        except (InputError, OSError) as error:
            raise ModelError(str(error)) from error

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self._predictor.cfg, self._predictor.model, self)

    def _keys(self, source: VideoSource, sentences: list[str], picks: list[Pick]) -> list[str]:
        """For each answer, a digest of all that it depends on."""
        asked = [*sentences, *(each.of for each in picks if isinstance(each.of, str))]
        # An open vocabulary makes an answer depend on the sentences that are asked with it.
        vocabulary = settings_of(self._predictor.model.tracker, [each.lower() for each in asked])
        video = digest(self._fingerprint, source.digest, list(source.frame_names))
        return [f"{digest(video, repr(x))}-{digest(vocabulary)}" for x in (*sentences, *picks)]


def _keys_in(result: VideoMasks | None) -> list[str]:
    """Those that its answers were made under. Only this command records them."""
    keys, count = (result.model.split(), len(result.sentences)) if result else ([], 0)
    return keys if len(keys) == count else ["unknown"] * count


def _print_source(source: VideoSource) -> None:
    seconds, (height, width) = source.end_time - source.times[0], source.size
    frames = f"{len(source)} frames over {seconds:.1f} s" if len(source) > 1 else "one frame"
    say(f"{source.name}: {frames}, {width}x{height}")


@contextmanager
def _resumable(cache: Cache | None, key: str) -> Iterator[None]:
    """Keeps a note in the cache until the block completes, for the next run to find."""
    if cache and cache.get("masks", key):
        say("An earlier run of this was stopped. Going on from what it left in the cache.")
    elif cache:
        cache.put("masks", key, b"begun")
    yield
    if cache:
        cache.remove("masks", key)


def _print_choices(answers: Sequence[Answer]) -> None:
    """Drawing may take long, and a wrong choice is worth stopping at once."""
    for each in (each for each in answers if each.objects):
        names = ", ".join(f"{x.label or 'object'} {x.id}" for x in each.objects[:_ANNOUNCED])
        more = f" and {len(each.objects) - _ANNOUNCED} more" * (len(each.objects) > _ANNOUNCED)
        say(f'Drawing {names}{more} for "{each.sentence}"')


def _print_answers(result: Segmentation, answers: Sequence[Answer]) -> None:
    for answer, usage in zip(answers, result.usages, strict=True):
        lines = [str(answer), *summary(answer.review)]
        say(f'{answer.id}: "{answer.sentence}"\n' + indent("\n".join(lines), "   "))
        if len(answers) > 1 and (cost := {name: count for name, count in usage.items() if count}):
            say(f"   Cost: {usage_line(cost)}")
    if result.usage:
        say(f"Model: {usage_line(result.usage)}")
