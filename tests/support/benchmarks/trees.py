"""Two small videos, written in each benchmark's own layout, and predictions for them."""

import json
import pickle
import zipfile

import numpy as np
from PIL import Image

from mevis_ext.evaluation.protocols.truth import Truth
from mevis_ext.structures import rle

SIZE = (48, 64)
FRAMES = ["00005", "00010", "00020"]
VIDEOS = ["cat", "classic-car"]
PALETTE = [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0] + [224, 224, 192] * 252
WORDS = {
    1: "The red box moving right",
    2: "a still blue box by the caf\N{LATIN SMALL LETTER E WITH ACUTE}",
}


def labels(video, frame):
    """Object 1 moves right. Object 2 stands still, and is missing from the first frame."""
    shift = 4 * frame + 3 * VIDEOS.index(video)
    image = np.zeros(SIZE, np.uint8)
    image[8:24, 4 + shift : 20 + shift] = 1
    image[28:44, 40:60] = 2 * (frame > 0)
    return image


def save(path, pixels, palette=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette)
    image.save(path)


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")


def edit_json(path, change):
    content = json.loads(path.read_text(encoding="utf-8"))
    change(content)
    save_json(path, content)


def picture(video, frame):
    return np.array([[40, 40, 40], [240, 40, 40], [40, 40, 240]], np.uint8)[labels(video, frame)]


def write_frames(folder, prefix=""):
    for video in VIDEOS:
        for frame, name in enumerate(FRAMES):
            save(folder / f"{prefix}{video}" / f"{name}.jpg", picture(video, frame))


def write_label_maps(folder):
    for video in VIDEOS:
        for frame, name in enumerate(FRAMES):
            save(folder / video / f"{name}.png", labels(video, frame), PALETTE)


def listing(expressions_of, prefix=""):
    return {
        "videos": {
            f"{prefix}{video}": {
                "frames": FRAMES,
                "expressions": {str(i): entry for i, entry in enumerate(expressions_of(video))},
            }
            for video in VIDEOS
        }
    }


def _anno_id(video, label):
    return 10 * VIDEOS.index(video) + label


def _mevis_expressions(video):
    named = [(WORDS[1], [1]), (WORDS[2], [2]), ("red and blue", [1, 2]), ("a bird", [])]
    return [
        {"exp": text, "obj_id": ids, "anno_id": [_anno_id(video, each) for each in ids]}
        for text, ids in named
    ]


def _write_mask_dict(folder):
    masks = {
        _anno_id(video, label): [
            rle.encode(mask) if (mask := labels(video, frame) == label).any() else None
            for frame in range(len(FRAMES))
        ]
        for video in VIDEOS
        for label in WORDS
    }
    save_json(folder / "mask_dict.json", masks)


def write_mevis_split(folder, name="meta_expressions.json", with_truth=True):
    write_frames(folder / "JPEGImages")
    if with_truth:
        _write_mask_dict(folder)
        save_json(folder / name, listing(_mevis_expressions))
    else:
        save_json(folder / name, listing(lambda _: [{"exp": text} for text in WORDS.values()]))
    return folder


def write_mevis(root):
    for split in ("train", "valid_u", "valid"):
        write_mevis_split(root / "mevis" / split, with_truth=split != "valid")


def write_mevis_v2(root):
    write_mevis_split(root / "mevis_v2" / "train", "meta_expressions_v2.json")


def write_revos(root):
    def expressions(video):
        kinds = zip(_mevis_expressions(video), (0, 0, 1, 2), strict=True)
        return [entry | {"type_id": kind} for entry, kind in kinds]

    folder = root / "ReVOS"
    write_frames(folder / "JPEGImages", "MOSE/train/")
    _write_mask_dict(folder)
    for split in ("train", "valid"):
        save_json(folder / f"meta_expressions_{split}_.json", listing(expressions, "MOSE/train/"))


def write_ytvos(root):
    folder = root / "ref-youtube-vos"
    write_label_maps(folder / "train" / "Annotations")
    entries = {
        "train": [{"exp": text, "obj_id": str(label)} for label, text in WORDS.items()],
        "valid": [{"exp": text} for text in WORDS.values()],
    }
    for split, expressions in entries.items():
        write_frames(folder / split / "JPEGImages")
        content = listing(lambda _, expressions=expressions: expressions)
        save_json(folder / "meta_expressions" / split / "meta_expressions.json", content)


def write_davis_text(folder, lines_of):
    """Args: lines_of: From a file's number, 0 to 3, to its (video, object, sentence)s."""
    (folder / "davis_text_annotations").mkdir(parents=True)
    for number, name in enumerate(["1", "1_full_video", "2", "2_full_video"]):
        text = "".join(f'{video} {label} "{words}"\n' for video, label, words in lines_of(number))
        path = folder / "davis_text_annotations" / f"Davis17_annot{name}.txt"
        path.write_bytes(text.encode("latin-1" if number > 1 else "utf-8"))


def write_davis(root):
    folder = root / "ref-davis"
    write_frames(folder / "DAVIS" / "JPEGImages" / "480p")
    write_label_maps(folder / "DAVIS" / "Annotations" / "480p")
    (folder / "DAVIS" / "ImageSets" / "2017").mkdir(parents=True)
    for split in ("train", "val"):
        (folder / "DAVIS" / "ImageSets" / "2017" / f"{split}.txt").write_text("\n".join(VIDEOS))
    write_davis_text(
        folder,
        lambda number: [
            (video.replace("classic", "clasic"), label, f"{WORDS[label]} {number}")
            for video in VIDEOS
            for label in (2, 1)
        ],
    )


def write_refcoco(root):
    images, annotations, refs = [], [], []
    for number, video in enumerate(VIDEOS):
        name = f"COCO_train2014_{number:012}.jpg"
        save(root / "coco" / "train2014" / name, picture(video, 1))
        images.append({"id": number, "file_name": name, "height": SIZE[0], "width": SIZE[1]})
        for label, text in WORDS.items():
            x0, y0, x1, y1 = rle.bounding_box(rle.encode(labels(video, 1) == label))
            key, polygon = _anno_id(video, label), [x0, y0, x1, y0, x1, y1, x0, y1]
            entry = {"id": key, "image_id": number, "iscrowd": 0, "segmentation": [polygon]}
            annotations.append(entry)
            ref = {"ann_id": key, "image_id": number, "sentences": [{"sent_id": key, "sent": text}]}
            refs += [ref | {"split": "train"}] + [ref | {"split": "val"}] * (label == 1)
    for name, split_by in {"refcoco": "unc", "refcoco+": "unc", "refcocog": "umd"}.items():
        folder = root / "coco" / name
        save_json(folder / "instances.json", {"images": images, "annotations": annotations})
        (folder / f"refs({split_by}).p").write_bytes(pickle.dumps(refs, protocol=0))


def write_all(root):
    for write in (
        write_mevis,
        write_mevis_v2,
        write_revos,
        write_ytvos,
        write_davis,
        write_refcoco,
    ):
        write(root)
    return root


def save_grey(path, mask):
    save(path, mask.astype(np.uint8) * 255)


def write_predictions(folder, videos, change=lambda mask, sentence, frame: mask, saver=save_grey):
    """The truth, or what `change` makes of it."""
    for video in videos:
        truth = Truth(video)
        for sentence in video.sentences:
            for frame, name in enumerate(video.frame_names):
                mask = change(truth.mask(sentence.object_ids or (), frame), sentence, frame)
                saver(folder / video.name / sentence.id / f"{name}.png", mask)
    return folder


def zip_folder(folder, file, top=""):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, f"{top}{path.relative_to(folder)}")
    return file
