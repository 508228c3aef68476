"""The three stages, propose, select and render: what each must do, and where it is registered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any, ClassVar

from detectron2.utils.registry import Registry
from torch import Tensor, nn

from mevis_ext.common.progress import Progress, StageProgress, no_progress
from mevis_ext.data.scene import Scene
from mevis_ext.language.parts import Part
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.results import ReviewItem

# A registered class is called with the config, so give it Detectron2's `@configurable`.
# A selector also receives `embedding_dim`, the width of its tracker's embeddings.
TRACKER_REGISTRY = Registry("TRACKER")
SELECTOR_REGISTRY = Registry("SELECTOR")
RENDERER_REGISTRY = Registry("RENDERER")


@dataclass(frozen=True)
class Wanted:
    """What a selector asks a tracker to search for.

    Attributes:
        noun: In the singular. It becomes the label of what is found.
        phrase: The noun, with the words that say how it looks.
        is_one: The first good one will do.
        part: If it is one. It is then looked for on the tracks with the ids `owners`.
    """

    noun: str
    phrase: str
    is_one: bool = True
    part: Part | None = None
    owners: tuple[int, ...] = ()


@dataclass(frozen=True)
class Selection:
    """A selector's answer to one sentence.

    Attributes:
        scores: [N], from 0 to 1, how well each track fits.
        chosen: The rows of the tracks that are meant: none, one or many.
        reasons: Why, in words for the user.
        unused_words: The words that the selector could make nothing of.
        wanted: What no track fits well. If the tracker finds more, the selector is asked again.
        log_odds: [N], the evidence behind the scores, for a selector that adds to it.
        usage: What the answer cost, by name, such as "calls". A run reports the sums.
        labels: By row, what this sentence calls a track that a search found for it.
        review: Where the model knows that its answer may fall short, in the tracks' times.
    """

    scores: Tensor
    chosen: tuple[int, ...]
    reasons: tuple[str, ...] = ()
    unused_words: tuple[str, ...] = ()
    wanted: tuple[Wanted, ...] = ()
    log_odds: Tensor | None = None
    usage: Mapping[str, int] = field(default_factory=dict)
    labels: Mapping[int, str] = field(default_factory=dict)
    review: tuple[ReviewItem, ...] = ()


@dataclass(frozen=True)
class Draft:
    """A first answer to a sentence, among the tracks that were found for it."""

    tracks: Tracks
    sentence: str
    selection: Selection


@dataclass(frozen=True)
class Revision:
    """
    Attributes:
        drafts: The final answers. Their tracks may have more rows than before.
        masks: By id, those of every new row, and of any other that has been drawn already.
    """

    drafts: Sequence[Draft]
    masks: Mapping[int, ObjectMasks] = field(default_factory=dict)


@dataclass(frozen=True)
class Supervision:
    """A training clip's tracks, with the answers to its sentences.

    Attributes:
        targets: bool [S, N], which tracks each of the S sentences names.
        clip: The frames of the tracks, for a selector that reads them.
        priors: [S, N], the log-odds by a reviewer's first selector, if they are known already.
            Minus infinity for a track that only another sentence's search finds.
    """

    tracks: Tracks
    sentences: Sequence[str]
    targets: Tensor
    clip: Clip | None = None
    priors: Tensor | None = None


class Tracker(nn.Module):
    """Finds a video's objects, once for all its sentences."""

    # The optional fields of `Tracks` that it fills. An instance may set its own.
    provides: frozenset[str] = frozenset()
    embedding_dim: int

    def track(self, clip: Clip, sentences: Sequence[str], progress: Progress) -> Tracks:
        """The sentences may only serve as a vocabulary, which `settings` must then report."""
        raise NotImplementedError

    def search(
        self, clip: Clip, tracks: Tracks, wanted: Wanted, progress: StageProgress
    ) -> Tracks | None:
        """More tracks than `track` gave, if it can search. An object's id is always the same.

        Their field `limit` may say, in words for the user, why some were left out.
        """
        return None

    def recall(self, clip: Clip, tracks: Tracks, id: int, progress: StageProgress) -> Tracks | None:
        """The track to which some `search` gave this id."""
        return None

    def boxes_in(self, image: Tensor) -> Tensor:
        """[N, 4], the objects in one frame if it can tell. A click on one then means all of it."""
        return image.new_zeros(0, 4).float()

    def settings(self, sentences: Sequence[str]) -> dict[str, Any]:
        """Everything besides the video and `state_dict()` that the tracks depend on, as JSON."""
        raise NotImplementedError

    def losses(
        self, images: Sequence[Tensor], scenes: Sequence[Scene]
    ) -> tuple[dict[str, Tensor], list[Tracks]]:
        """Only for a tracker that trains.

        Args:
            images: Per clip, uint8 RGB [T, 3, H, W].

        Returns:
            The losses, and each clip's tracks. Row i follows the scene's object i; any further
            rows follow no object.
        """
        raise NotImplementedError


class Selector(nn.Module):
    """Chooses the tracks that a sentence means."""

    # The optional fields of `Tracks` that it cannot do without.
    needs: ClassVar[frozenset[str]] = frozenset()

    def select(self, tracks: Tracks, sentences: Sequence[str]) -> list[Selection]:
        """A selector that reads the frames adds the argument `clip: Clip | None = None`, and one
        that is slow `progress: StageProgress = no_progress`. Each is given where it is named.
        """
        raise NotImplementedError

    def losses(self, clips: Sequence[Supervision]) -> dict[str, Tensor]:
        """A selector that does not train has none."""
        return {}


class Reviewer(Selector):
    """A costly selector that revises a quick one's answers, once all searching is done."""

    first: Selector

    def review(
        self, drafts: Sequence[Draft], clip: Clip | None, progress: StageProgress
    ) -> list[Selection]:
        raise NotImplementedError

    def revise(
        self,
        drafts: Sequence[Draft],
        clip: Clip,
        renderer: "Renderer | None",
        progress: StageProgress,
    ) -> Revision:
        """As `review`, for at least one draft. Given a renderer, a `Reviser` may add objects."""
        reviews = zip(drafts, self.review(drafts, clip, progress), strict=True)
        return Revision([replace(draft, selection=each) for draft, each in reviews])

    def select(
        self,
        tracks: Tracks,
        sentences: Sequence[str],
        clip: Clip | None = None,
        progress: StageProgress = no_progress,
    ) -> list[Selection]:
        selections = ask(self.first, tracks, sentences, clip, progress)
        drafts = [Draft(tracks, *each) for each in zip(sentences, selections, strict=True)]
        return self.review(drafts, clip, progress)


def ask(
    selector: Selector,
    tracks: Tracks,
    sentences: Sequence[str],
    clip: Clip | None,
    progress: StageProgress,
) -> list[Selection]:
    """`selector.select`, with those of the last two arguments that it names."""
    if not sentences:
        return []
    offered = {"clip": clip, "progress": progress}
    named = offered.keys() & signature(selector.select).parameters
    return selector.select(tracks, sentences, **{name: offered[name] for name in named})


class Renderer(nn.Module):
    """Draws the chosen tracks."""

    # The optional fields of `Tracks` that it cannot do without.
    needs: ClassVar[frozenset[str]] = frozenset()

    def render(self, clip: Clip, tracks: Tracks) -> Iterator[Tensor]:
        """Yields bool [N, H, W] at the original size for each frame, in order. N is at least 1."""
        raise NotImplementedError
