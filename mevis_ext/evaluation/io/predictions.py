"""Any model's saved predictions: PNG masks, label maps or our run-length JSON."""

from collections.abc import Sequence
from pathlib import Path

from mevis_ext.common.checks import naming
from mevis_ext.common.errors import InputError
from mevis_ext.common.text import decode_text
from mevis_ext.data.datasets.frame_files import plain_name
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation.io.file_tree import FolderTree, Parts, ZipTree
from mevis_ext.evaluation.io.run_folder import SUBSET_SUFFIX
from mevis_ext.structures.mask_json import FILE_NAME, VideoMasks, parse_masks

# Where ReferFormer and its heirs put Ref-DAVIS17's label maps, one folder for each annotation.
LABEL_MAP_FOLDERS = ("anno_0", "anno_1", "anno_2", "anno_3")
_MAX_TOP_FOLDERS = 4


class Predictions:
    """A folder, a zip or one video's JSON file. Extra top folders are looked through."""

    def __init__(self, path: str | Path, videos: Sequence[Video]) -> None:
        path = Path(path).expanduser()
        if not path.exists():
            raise InputError(f"there are no predictions at {path}: it does not exist.")
        self.only_file: VideoMasks | None = None
        self.root: Parts = ()
        if path.is_file() and path.suffix.lower() == ".json":
            self.tree = FolderTree(path.parent)
            self.only_file = self.read_json((path.name,))
            if all(plain_name(video.name) != plain_name(self.only_file.name) for video in videos):
                raise InputError(f"{path}: the data set has no video {self.only_file.name!r}.")
        else:
            self.tree = FolderTree(path) if path.is_dir() else ZipTree(path)
            self.root = self._find_root(videos)
        self.path = path
        self.are_label_maps = self.only_file is None and self._holds_label_maps(self.root)

    def read_json(self, file: Parts) -> VideoMasks:
        name = self.tree.name_of(file)
        with naming(name, "."):
            content = self.tree.read(file)
        return parse_masks(decode_text(content), name)

    def _holds_label_maps(self, folder: Parts) -> bool:
        return LABEL_MAP_FOLDERS[0] in self.tree.listing(folder)

    def _holds_videos(self, folder: Parts, videos: Sequence[Video]) -> bool:
        present = self.tree.listing(folder)
        for video in videos:
            if video.name.partition("/")[0] in present:
                inside = self.tree.listing((*folder, *video.name.split("/")))
                if FILE_NAME in inside or any(each.id in inside for each in video.sentences):
                    return True
        return False

    def _find_root(self, videos: Sequence[Video]) -> Parts:
        level: list[Parts] = [()]
        for _ in range(_MAX_TOP_FOLDERS + 1):
            roots = [f for f in level if self._holds_label_maps(f) or self._holds_videos(f, videos)]
            if len(roots) == 1:
                return roots[0]
            if roots:
                names = ", ".join(sorted(map(self.tree.name_of, roots)))
                raise InputError(f"there are several sets of predictions. Name one of: {names}.")
            level = [
                (*folder, name)
                for folder in level
                for name, is_folder in self.tree.listing(folder).items()
                if is_folder and not name.endswith(SUBSET_SUFFIX)
            ]
        video = videos[0]
        raise InputError(
            f"{self.tree.path} holds no prediction for this data set. Expected: "
            f"<video>/<sentence id>/<frame>.png, such as {video.name}/{video.sentences[0].id}/"
            f"{video.frame_names[0]}.png, or <video>/{FILE_NAME}."
        )
