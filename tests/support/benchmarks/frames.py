"""Small trees of JHMDB-Sentences and A2D-Sentences, and predictions of all qualities for them."""

import av
import h5py
import numpy as np
from scipy.io import savemat

from tests.support.benchmarks.trees import SIZE, save, save_grey, save_json

LENGTH = 12
# By clip, its action and its mark in the split. Each source has two clips.
JHMDB_CLIPS = {
    f"film_[{source}]_{action}_f_cm_np1_fr_med_{take}": (action, 2 if source == 0 else 1)
    for source in range(7)
    for action, take in (("run", 0), ("kick_ball", 1))
}
JHMDB_LISTED = (1, 2, 11)
# By video, its usage and the instances in each annotated frame.
A2D_CLIPS = {
    "-Aa": (1, {2: [0, 1], 6: [1, 0], 10: [1]}),
    "Bb_": (1, {3: [0], 7: [0], 11: [0]}),
    "Cc": (0, {2: [0, 1], 6: [0, 1], 10: [0, 1]}),
    "missed": (1, {2: [0]}),
}
A2D_SENTENCES = """video_id,instance_id,query
-Aa,0,A red box  moving right
-Aa,1,"a blue box, lower down"
-Aa,2,a box that no frame shows
Bb_,0,a box
Cc,0,a red box
Cc,1,a blue box
Cc,1 (copy),a blue box
missed,0,a box
"""


def box(instance, number, shift=0):
    """Args: number: The frame's, from 1."""
    mask = np.zeros(SIZE, bool)
    left, top = 2 * number + shift, 3 + 24 * instance
    mask[top : top + 17, left : left + 23 + number % 2 * 2] = True
    return mask


def picture(number):
    return np.dstack([box(0, number), np.zeros(SIZE), box(1, number)]).astype(np.uint8) * 250


def write_jhmdb(root, with_frames=True):
    folder, rows = root / "jhmdb_sentences", []
    (folder / "splits").mkdir(parents=True)
    for name, (action, mark) in JHMDB_CLIPS.items():
        images = f"Rename_Images/{action}/{name}"
        for number in range(1, LENGTH + 2) if with_frames else ():  # The last has no mask.
            save(folder / images / f"{number:05d}.png", picture(number))
        (masks := folder / "puppet_mask" / action / name).mkdir(parents=True)
        puppet = np.dstack([box(0, number) for number in range(1, LENGTH + 1)]).astype(np.uint8)
        savemat(masks / "puppet_mask.mat", {"part_mask": puppet}, do_compression=True)
        with (folder / "splits" / f"{action}_test_split1.txt").open("a") as file:
            file.write(f"{name}.avi {mark}\n")
        top = "./jhmdb_sentences"
        mat = f"{top}/puppet_mask/{action}/{name}/puppet_mask.mat"
        rows += [[name, f"{top}/{images}/{n:05d}.png", mat, LENGTH, "a box"] for n in JHMDB_LISTED]
    lines = ["video_id,query", *(f"{name},A red  box" for name in JHMDB_CLIPS)]
    (folder / "jhmdb_annotation.txt").write_text("\n".join(lines))
    save_json(folder / "jhmdb_sentences_samples_metadata.json", rows)
    return folder


def write_a2d(root):
    folder = root / "a2d_sentences"
    (clips := folder / "Release" / "clips320H").mkdir(parents=True)
    texts, rows = folder / "text_annotations", []
    for name, (usage, frames) in A2D_CLIPS.items():
        rows.append(f"{name},11,00:00:01,00:00:02,360,480,{LENGTH},{len(frames)},{usage}\n")
        with av.open(str(clips / f"{name}.mp4"), "w") as container:
            stream = container.add_stream("libx264", 25, height=SIZE[0], width=SIZE[1])
            for number in range(1, LENGTH + 1):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(number), "rgb24")))
            container.mux(stream.encode())
        (masks := texts / "a2d_annotation_with_instances" / name).mkdir(parents=True)
        for number, instances in frames.items():
            with h5py.File(masks / f"{number:05d}.h5", "w") as file:
                file["instance"] = np.array(instances, float)
                file["reMask"] = np.uint8([box(each, number).T for each in instances]).squeeze()
    (folder / "Release" / "videoset.csv").write_text("".join(rows))
    (texts / "a2d_annotation.txt").write_text(A2D_SENTENCES)
    (texts / "a2d_missed_videos.txt").write_text("missed\n")
    return folder


def guesses(samples):
    """For each (video, sentence id, frame number), a mask and a confidence, which may tie."""
    for index, (video, sentence, number) in enumerate(sorted(samples)):
        mask = box(int(sentence), number, shift=index * 5 % 11) & (index % 13 != 6)
        yield video, sentence, number, mask, (1 + index * 3 % 7) / 8


def write_guesses(folder, samples, with_confidences=True):
    confidences = {}
    for video, sentence, number, mask, confidence in guesses(samples):
        save_grey(folder / video / sentence / f"{number:05d}.png", mask)
        confidences.setdefault(video, {}).setdefault(sentence, {})[f"{number:05d}"] = confidence
    for video, content in confidences.items() if with_confidences else ():
        save_json(folder / video / "confidences.json", content)
    return folder


SAMPLES = {
    "jhmdb": [(name, "0", number) for name in JHMDB_CLIPS for number in JHMDB_LISTED],
    "a2d_test": [
        (name, str(instance), number)
        for name in ("-Aa", "Bb_")
        for number, instances in A2D_CLIPS[name][1].items()
        for instance in instances
    ],
}
