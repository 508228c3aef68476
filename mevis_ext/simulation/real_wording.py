"""Ref-YouTube-VOS's training sentences, tagged as far as that can be done without the reader."""

from collections.abc import Iterator
from pathlib import Path

from mevis_ext.common.checks import expect, naming
from mevis_ext.data.datasets.annotation_files import as_sentence, read_json
from mevis_ext.language.parser import english
from mevis_ext.language.query import Kind, Trait
from mevis_ext.language.tags import Role, split_words
from mevis_ext.simulation.wording import Tag, Tagged, known_words


def real_sentences(path: str, kinds: dict[str, Kind]) -> Iterator[Tagged]:
    """The subject is the root of spaCy's first noun phrase. Sentences of one object share its kind.

    A tag leaves out what is not known, and has a set where only some values are possible.

    Args:
        path: A JSON file of each video's objects, each a list of its sentences.
        kinds: Of the nouns that the grammar knows.
    """
    from spacy.tokens import Doc

    with naming(f"{path} must list sentences by video and object"):
        videos = read_json(Path(path)).values()
        objects = [
            expect(x, list, "an object") for each in videos for x in expect(each, list, "a video")
        ]
        groups = [[split_words(as_sentence(x)) for x in each] for each in objects]
    parsed = english().pipe(Doc(english().vocab, words) for each in groups for words in each)
    for group in groups:
        docs = [next(parsed) for _ in group]
        chunks = [next(doc.noun_chunks, None) for doc in docs]
        roots = [x.root for x in chunks if x and x.start == 0 and x.root.tag_ in ("NN", "NNS")]
        roots = [each for each in roots if not each.text.endswith("ing")]
        families = {kinds[each.text].family for each in roots if each.text in kinds}
        for root in roots:
            tags = [_outside_the_noun(word.text, word.pos_) for word in root.doc]
            tags[root.i - 1 : root.i] = [{}] * bool(root.i)  # It may be a part of the noun.
            tags[root.i] = {"role": Role.NOUN} | ({"number": 1} if root.tag_ == "NN" else {})
            if len(families) == 1:
                tags[root.i]["kind"] = {each for each in Kind if each.family in families}
            yield [(word.text, tag) for word, tag in zip(root.doc, tags, strict=True)]


def _outside_the_noun(word: str, part_of_speech: str) -> Tag:
    tag: Tag = {"role": {Role.SUBJECT, Role.OTHER, Role.OTHER_NOUN, Role.ASIDE}}
    if part_of_speech == "NOUN" and word not in known_words():
        tag["trait"] = {None, Trait.LOOKS}
    return tag
