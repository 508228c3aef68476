"""Each family of detector, as a tiny saved checkpoint with random weights."""

import pytest
import torch
import transformers as hf
from torchvision.ops import box_convert

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.modeling.proposals.detectors import load_detector
from mevis_ext.modeling.trackers import DetectorTracker
from tests.support.moving_boxes import clip_from, texture

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "panda", "red", "barrel"]
ENCODER = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
DETR = {
    "d_model": 32,
    "num_queries": 6,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
}
CLIP = clip_from([texture(72, 96)] * 2)
# With this, a processor sees a frame at the size that we give it.
OWN_SIZE = {"shortest_edge": 72, "longest_edge": 96}


def tokenizer():
    # Grounding DINO knows BERT's special tokens by their numbers.
    numbers = [0, 100, 101, 102, 103, 1012, 1100, 1101, 1102]
    vocabulary = {f"[unused{n}]": n for n in range(1200) if n not in numbers}
    return hf.BertTokenizer(
        vocabulary | dict(zip(WORDS, numbers, strict=True)), model_max_length=16
    )


def detr(kind=hf.DetrConfig):
    backbone = hf.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    config = kind(backbone_config=backbone, id2label={0: "cat", 1: "dog"}, **DETR)
    return hf.AutoModelForObjectDetection.from_config(config), hf.DetrImageProcessor(size=OWN_SIZE)


def conditional_detr():
    return detr(hf.ConditionalDetrConfig)[0], hf.ConditionalDetrImageProcessor(size=OWN_SIZE)


def yolos():
    config = hf.YolosConfig(
        image_size=[64, 96], num_detection_tokens=6, num_labels=2, initializer_range=0.3, **ENCODER
    )
    return hf.YolosForObjectDetection(config), hf.YolosImageProcessor(size=OWN_SIZE)


def padding_detr():
    size = {"shortest_edge": 48, "longest_edge": 64}
    return detr()[0], hf.DetrImageProcessor(size=size, pad_size={"height": 64, "width": 64})


def rt_detr():
    backbone = hf.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    widths = {"encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3}
    config = hf.RTDetrConfig(
        backbone_config=backbone, encoder_in_channels=[8] * 3, num_labels=2, **widths, **DETR
    )
    images = hf.RTDetrImageProcessor(size={"height": 64, "width": 64})
    return hf.RTDetrForObjectDetection(config), images


def omdet_turbo():
    config = hf.OmDetTurboConfig(
        text_config={"model_type": "clip_text_model", "vocab_size": 1200, **ENCODER},
        image_size=64,
        text_projection_in_dim=32,
        text_projection_out_dim=32,
        class_embed_dim=32,
        encoder_dim_feedforward=32,
        num_queries=6,
        decoder_num_layers=1,
    )
    images = hf.DetrImageProcessor(size={"height": 64, "width": 64})
    return hf.OmDetTurboForObjectDetection(config), hf.OmDetTurboProcessor(images, tokenizer())


def grounding_dino():
    backbone = hf.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[2, 3, 4])
    text = {"model_type": "bert", "vocab_size": 1200, **ENCODER}
    config = hf.GroundingDinoConfig(
        backbone_config=backbone, text_config=text, num_feature_levels=3, **DETR
    )
    processor = hf.GroundingDinoProcessor(
        hf.GroundingDinoImageProcessor(size=OWN_SIZE), tokenizer()
    )
    return hf.GroundingDinoForObjectDetection(config), processor


def owlv2():
    config = hf.Owlv2Config(
        text_config={"vocab_size": 1200, **ENCODER},
        vision_config={"image_size": 64, "patch_size": 16, **ENCODER},
        projection_dim=32,
    )
    images = hf.Owlv2ImageProcessor(size={"height": 64, "width": 64})
    model = hf.Owlv2ForObjectDetection(config)
    for weight in [*model.box_head.parameters(), *model.class_head.logit_shift.parameters()]:
        torch.nn.init.zeros_(weight)  # Each box is then its patch.
    return model, hf.Owlv2Processor(images, tokenizer())


def saved_tracker(make, folder, seed=0):
    torch.manual_seed(seed)
    for part in make():
        part.save_pretrained(folder)
    overrides = [
        "MODEL.DETECTOR_TRACKER.DETECTOR",
        folder,
        "MODEL.DETECTOR_TRACKER.THRESHOLD",
        1e-4,
        "MODEL.RUNTIME",
        "pytorch",
    ]
    return DetectorTracker(load_config("zero_shot_grounding_dino", overrides))


@pytest.mark.parametrize("make", [detr, conditional_detr])
def test_a_closed_detector_ignores_the_sentences(make, tmp_path):
    tracker = saved_tracker(make, tmp_path)
    tracks = tracker.track(CLIP, ["the panda"], lambda frames: None)
    assert len(tracks) > 0
    assert set(" or ".join(tracks.labels).split(" or ")) <= {"cat", "dog"}
    assert tracker.settings(["the panda"]) == tracker.settings([])


@pytest.mark.parametrize("make", [grounding_dino, owlv2])
def test_an_open_detector_looks_for_the_nouns_of_the_sentences(make, tmp_path):
    tracker = saved_tracker(make, tmp_path)
    tracks = tracker.track(CLIP, ["two pandas pushing a barrel"], lambda frames: None)
    assert len(tracks) > 0
    assert set(" or ".join(tracks.labels).split(" or ")) <= {"panda", "barrel"}
    assert tracks.embeddings.abs().sum() > 0
    assert tracker.settings(["the panda"]) == tracker.settings(["a panda moving left"])
    assert tracker.settings(["the panda"]) != tracker.settings(["the barrel"])
    assert len(tracker.track(CLIP, [], lambda frames: None)) > 0  # COCO's names, in two prompts.


@pytest.mark.parametrize(
    "make",
    [detr, padding_detr, conditional_detr, yolos, rt_detr, grounding_dino, owlv2, omdet_turbo],
)
@torch.no_grad()
def test_each_detection_is_one_that_the_familys_own_processor_gives(make, tmp_path):
    torch.manual_seed(0)
    model, processor = make()
    for part in (model.eval(), processor):
        part.save_pretrained(tmp_path)
    detector, image, size = load_detector(str(tmp_path)), CLIP.images[0], [(72, 96)]
    if detector.is_open:
        names = ["panda", "red barrel"]
        text = "panda. red barrel." if make is grounding_dino else [names]
        outputs = model(**processor(images=image, text=text, return_tensors="pt"))
        if make is grounding_dino:  # Only random weights find anything for punctuation.
            outputs.logits[..., [0, 2, 5, 6]] = -torch.inf
        finish = processor.post_process_grounded_object_detection
    else:
        names, outputs = detector.class_names, model(**processor(image, return_tensors="pt"))
        finish = processor.post_process_object_detection
    unsifted = {"nms_threshold": 1.0, "max_num_det": 12} if make is omdet_turbo else {}
    (theirs,) = finish(outputs, threshold=0.0, target_sizes=size, **unsifted)
    ((boxes, _, classes, _),) = detector._propose([image], names)
    boxes = box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1)
    ours = torch.cat([boxes, classes.amax(1, keepdim=True)], 1)
    boxes = (theirs["boxes"] / torch.tensor([96, 72] * 2)).clamp(0, 1)
    given = torch.cat([boxes, theirs["scores"][:, None]], 1)
    assert torch.cdist(ours, given, float("inf")).amin(1).max() < 1e-4


def test_owlv2_boxes_are_shares_of_the_frame_and_not_of_its_padded_square(tmp_path):
    detector = saved_tracker(owlv2, tmp_path).detector
    boxes = detector.detect(CLIP.images[0][:, :48], ["panda"], 0).boxes
    assert (boxes[:, 2:] - boxes[:, :2]).amax(0).tolist() == pytest.approx([0.25, 0.5], abs=0.01)


def test_weights_stay_out_of_checkpoints_but_count_in_the_cache_key(tmp_path):
    first, second = (saved_tracker(detr, tmp_path / str(seed), seed) for seed in (0, 1))
    assert not first.state_dict()
    assert first.settings([]) != second.settings([])


def test_a_model_that_does_not_detect_is_refused(tmp_path):
    hf.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not an object detector"):
        load_detector(str(tmp_path))


@pytest.mark.parametrize("sentence", ["the panda", "?!", "12 ... 34", "the \u200b \u00ad"])
def test_grounding_dino_takes_a_vocabulary_of_any_length(tmp_path, sentence):
    tracker = saved_tracker(grounding_dino, tmp_path)
    names = {"red barrel " * words for words in (*range(1, 20), 300)} | {"...", "\u200b"}
    tracker.vocabulary = tracker.vocabulary | names
    tracks = tracker.track(CLIP, [sentence], lambda _: None)
    assert names <= set(tracks.class_names) and tracks.class_scores.isfinite().all()
