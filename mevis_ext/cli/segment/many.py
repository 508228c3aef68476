"""Which videos the command works on, with which sentences, and in which process."""

import argparse
import os
import re
import sys
from pathlib import Path

from detectron2.utils import comm

from mevis_ext.cli.segment.one import Segmenter
from mevis_ext.cli.terminal import say
from mevis_ext.common.errors import InputError, ModelError, explanation, is_full_disk
from mevis_ext.data.datasets.frame_files import FRAME_SUFFIXES
from mevis_ext.data.video_input.collection import VIDEO_SUFFIXES, find_videos, videos_in
from mevis_ext.data.video_input.opening import existing_path, name_of
from mevis_ext.data.video_input.source import Excerpt
from mevis_ext.engine.cluster import membership, process_group
from mevis_ext.inference.predictor import checked_sentences
from mevis_ext.inference.sentence_table import read_sentence_table
from mevis_ext.modeling.build import resolve_device

_CONFIG_KEY = re.compile(r"[A-Z][A-Z_]+(\.[A-Z][A-Z0-9_]+)+")


def segment_all(args: argparse.Namespace) -> int:
    """Returns: the exit status, which is 1 if any video of a folder is not done."""
    _check(args)
    path = existing_path(args.video)
    folder = videos_in(path, Path(args.output).expanduser())
    videos = folder or {name_of(path): path}
    shared = checked_sentences(args.sentences) if args.sentences else []
    sentences, unknown = {name: list(shared) for name in videos}, {}
    rows = read_sentence_table(args.table) if args.table else []
    meant = find_videos((video for video, _ in rows), videos)
    for video, sentence in rows:
        if name := meant.get(video):
            sentences[name].append(sentence)
        elif folder:
            unknown[video] = f"{args.table} names the video {video!r}, which {path} lacks."
    names = [name for name in videos if sentences[name] or args.picks or args.preview]
    if not names:
        raise InputError(
            f"{args.table} has no sentence for {'any video in ' * bool(folder)}{path}."
        )

    segment, member, failed = Segmenter(args), membership(), []
    with process_group(member, resolve_device("auto") if member else "cpu", shares_tensors=False):
        if comm.is_main_process():
            for name in (name for name in videos if name not in names):
                say(f"{name}: left out, as {args.table} has no sentence for it")
            for message in unknown.values():
                print(f"error: {message}", file=sys.stderr, flush=True)
        for name in names[comm.get_rank() :: comm.get_world_size()]:
            try:
                is_done = segment(videos[name], name, sentences[name], skips_done=bool(folder))
                if folder and not is_done:
                    failed.append(name)
            except Exception as error:
                if not folder or isinstance(error, ModelError) or is_full_disk(error):
                    raise
                cause = explanation(error) or repr(error)
                where = "" if videos[name].name in cause else f"{videos[name]}: "
                print(f"error: {where}{cause}", file=sys.stderr, flush=True)
                failed.append(name)
        # All end together, or the launcher would stop the others at the first that failed.
        failed = [name for own in comm.all_gather(failed) for name in own]
        if folder and comm.is_main_process():
            say(f"{len(names) - len(failed)} of {len(names) + len(unknown)} videos are done.")
    return int(bool(failed or unknown))


def _check(args: argparse.Namespace) -> None:
    Excerpt(args.fps, args.start or 0.0, float("inf") if args.end is None else args.end)
    if not (args.sentences or args.table or args.picks or args.preview):
        raise InputError(
            'say what to find: a sentence, such as "the red car", or --point, --box or --object.'
        )
    if args.preview and (args.picks or args.append):
        raise InputError("--preview only shows the candidates. Leave it out to choose or append.")
    for each in args.sentences:
        if _CONFIG_KEY.fullmatch(each):
            raise InputError(f"{each} is a config key, not a sentence. Put --opts before it.")
        is_named = each.lower().endswith((*VIDEO_SUFFIXES, *FRAME_SUFFIXES))
        # A folder that is called "dog" does not make the word a path.
        is_there = os.path.isfile(each) or (os.sep in each and os.path.isdir(each))
        if (is_named and (is_there or " " not in each)) or (is_there and os.sep in each):
            raise InputError(
                f"{each} looks like another video, not a sentence. For several videos, give "
                "their folder."
            )
