"""Each public model, from our inputs to our outputs, beside the way that its publisher runs it."""

import json
import shutil
from io import BytesIO

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional as F

from mevis_ext.common.errors import InputError
from mevis_ext.describer.crop_encoder import CropEncoder
from mevis_ext.describer.data.vocabulary import build_tokenizer
from mevis_ext.describer.language_model import LanguageModel
from mevis_ext.evaluation import region_similarity
from mevis_ext.modeling.encoders.image_text import ImageText
from mevis_ext.modeling.encoders.meaning import Meanings, WordStates
from mevis_ext.modeling.encoders.runtime import fast_tokenizer
from mevis_ext.modeling.encoders.sam2 import Frame, History, Prompt, Sam2
from mevis_ext.modeling.encoders.sam3 import Sam3
from mevis_ext.modeling.proposals.detectors import load_detector
from mevis_ext.modeling.selectors.vlm.chat import Message
from mevis_ext.modeling.selectors.vlm.local import LocalVlm
from mevis_ext.structures.patch import Patch
from tests.support.moving_boxes import clip_from, texture

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PHRASES = ["Swan", "a Café's door, half-open", "a very long way to say that something walks " * 5]


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def portrait():
    """256 by 300 pixels."""
    from matplotlib.cbook import get_sample_data

    return Image.open(get_sample_data("grace_hopper.jpg")).reduce(2)


def tensor_of(picture):
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)


def test_detr_keeps_its_batch_norm_statistics_and_finds_what_its_processor_finds(portrait):
    name = "facebook/detr-resnet-50"
    detector = load_detector(name)
    ours = detector.detect(tensor_of(portrait), detector.class_names, 0.9)

    def statistics(weights):
        return sorted(x.sum().item() for key, x in weights.items() if ".running_" in key)

    stored = statistics(load_file(detector.folder / "model.safetensors"))
    assert len(stored) == 2 * 53 and statistics(detector.module.state_dict()) == stored

    processor = hf.DetrImageProcessor.from_pretrained(name)
    inputs = processor(portrait, do_resize=False, return_tensors="pt")
    (theirs,) = processor.post_process_object_detection(detector.module(**inputs), 0.9)
    order = theirs["scores"].argsort(descending=True)
    shares, labels = ours.classes.max(1)
    assert [detector.class_names[each] for each in labels] == ["person", "tie"]
    assert labels.tolist() == theirs["labels"][order].tolist()
    assert torch.allclose(ours.boxes, theirs["boxes"][order].clamp(0, 1), atol=1e-3)
    assert torch.allclose(ours.scores * shares, theirs["scores"][order], atol=1e-3)


def test_siglip_scores_pictures_and_texts_as_its_publisher_does(portrait):
    name, texts = "google/siglip2-base-patch16-224", ["An Officer in uniform.", "dog " * 70]
    ours, processor = ImageText(name), hf.AutoProcessor.from_pretrained(name)
    words = {"padding": "max_length", "max_length": 64, "truncation": True}
    pictures = [portrait.resize((side, side)) for side in (224, 120, 400)]
    inputs = processor(pictures, [each.lower() for each in texts], return_tensors="pt", **words)
    theirs = ours.module(**inputs)
    images = torch.stack(ours.embed_images([np.array(each) for each in pictures]))
    assert torch.allclose(ours.embed_texts(texts), theirs.text_embeds, atol=1e-4)
    logits = ours.logits(images, ours.embed_texts(texts))
    assert torch.allclose(logits[0], theirs.logits_per_image[0], atol=1e-2)
    # We resize with sharper filters than its bilinear one.
    assert F.cosine_similarity(images, theirs.image_embeds).min() > 0.98

    half = processor(images=pictures[0].resize((112, 112)), do_resize=False, return_tensors="pt")
    rough = ours.module.vision_model(**half, interpolate_pos_encoding=True).pooler_output
    small = np.array(pictures[0].resize((112, 112)))
    assert torch.allclose(ours.embed_images([small], 0.5)[0], F.normalize(rough)[0], atol=1e-4)


def test_the_first_siglip_reads_text_as_its_sentencepiece_tokenizer_does():
    tokenizer = fast_tokenizer(ImageText("google/siglip-base-patch16-224"), 64)
    given = [260, 847, 264, 963, 7553, 14983, 1292, 1]  # By `SiglipTokenizer`.
    assert tokenizer.encode("the man's half-open   café door!").ids == given


def token_states(texts, **options):
    inputs = hf.AutoTokenizer.from_pretrained(MINILM)(texts, return_tensors="pt", **options)
    return hf.AutoModel.from_pretrained(MINILM)(**inputs).last_hidden_state[0]


def test_a_phrase_is_the_mean_of_its_tokens_at_unit_length():
    theirs = F.normalize(torch.stack([token_states(each).mean(0) for each in PHRASES]))
    assert torch.allclose(Meanings(MINILM).embed(PHRASES), theirs, atol=1e-4)


def test_a_word_is_the_mean_of_its_pieces():
    words = ["The", "pangolin", "walks"]
    states = token_states(words, is_split_into_words=True)[1:-1]
    states = F.layer_norm(states, states.shape[-1:])
    theirs = torch.stack([states[0], states[1:-1].mean(0), states[-1]])
    ours = WordStates(MINILM).embed([words, words * 2])[0, :3, -states.shape[1] :]
    assert len(states) > 3 and torch.allclose(ours, theirs, atol=1e-4)


def sentence_encoder(folder, pooling, *later_modules):
    hf.AutoModel.from_pretrained(MINILM).save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained(MINILM).save_pretrained(folder)
    modules = [
        {"path": f"{at}_{kind}", "type": f"sentence_transformers.models.{kind}"}
        for at, kind in enumerate(["Transformer", "Pooling", *later_modules])
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    return Meanings(str(folder))


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_an_encoder_that_pools_by_its_first_token_is_read_that_way(tmp_path, pooling):
    ours = sentence_encoder(tmp_path, pooling).embed(PHRASES[:1])
    assert torch.allclose(ours, F.normalize(token_states(PHRASES[0])[:1]), atol=1e-4)


@pytest.mark.parametrize(
    "recipe", [[{"pooling_mode_max_tokens": True}], [{"pooling_mode_mean_tokens": True}, "Dense"]]
)
def test_an_encoder_that_ends_in_another_way_is_refused(tmp_path, recipe):
    with pytest.raises(InputError, match=r"max_tokens|Dense"):
        sentence_encoder(tmp_path, *recipe).embed(["swan"])


@pytest.mark.parametrize("kind", ["box", "point", "points", "mask"])
def test_sam_2_follows_each_kind_of_prompt_as_its_session_does(portrait, kind):
    name, side = "facebook/sam2.1-hiera-tiny", 384
    ours, processor = Sam2(name, side), hf.Sam2VideoProcessor.from_pretrained(name)
    ours.module.num_maskmem = ours.memory_frames + 1
    processor.target_size, processor.video_processor.size = side, {"height": side, "width": side}
    video = [np.array(portrait)[:, shift : shift + 240] for shift in (0, 16)]
    size, face = np.array([240, 300]), np.zeros((300, 240), bool)
    face[60:170, 85:175] = True
    box, points = [85, 60, 175, 170], np.array([[130, 120, 1], [130, 260, 0]])
    clicks = torch.tensor(points / [*size, 1], dtype=torch.float32)
    prompt, given = {
        "box": (Prompt.of_box(box / np.tile(size, 2)), {"input_boxes": [[box]]}),
        "mask": (Prompt(mask=Patch.of_mask(face)), {"input_masks": face}),
        **{
            key: (
                Prompt(clicks[:count]),
                {
                    "input_points": [[points[:count, :2].tolist()]],
                    "input_labels": [[points[:count, 2].tolist()]],
                },
            )
            for key, count in (("point", 1), ("points", 2))
        },
    }[kind]
    session = processor.init_video_session(video=video)
    processor.add_inputs_to_inference_session(session, 0, 1, **given)
    first, second = (Frame(ours, tensor_of(each)) for each in video)
    start = ours.prompt(first, prompt)
    for frame, segment in enumerate([start, *ours.propagate([second], [History(start)])]):
        theirs = ours.module(session, frame).pred_masks[0, 0].numpy() > 0
        assert theirs.any() and region_similarity(segment.patch.logits > 0, theirs) > 0.97, frame


def test_sam_3_gives_the_masks_of_a_session_that_holds_the_whole_video(tiny_sam3, tmp_path):
    folder = shutil.copytree(tiny_sam3, tmp_path / "model")
    # Its own suppression and filling of holes need a GPU's kernel, so ours have their own tests.
    changes = {"det_nms_thresh": 0.0, "fill_hole_area": 0}
    hf.Sam3VideoConfig.from_pretrained(folder, **changes).save_pretrained(folder)
    video = [texture(32, 70)[:, shift : shift + 64].copy() for shift in range(5)]
    model = hf.Sam3VideoModel.from_pretrained(folder)
    processor = hf.Sam3VideoProcessor.from_pretrained(folder)
    session = processor.add_text_prompt(processor.init_video_session(video=video), "dog")
    outputs = model.propagate_in_video_iterator(session)
    for ours, output in zip(Sam3(str(folder)).track(clip_from(video), "dog"), outputs, strict=True):
        theirs = processor.postprocess_outputs(session, output)
        assert ours.ids == theirs["object_ids"].tolist()
        assert ours.masks.any() and torch.equal(ours.masks, theirs["masks"])


def test_the_local_vlm_weighs_yes_and_no_as_its_processor_and_model_do(portrait):
    name, question = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct", "Is this a dog?"
    ours, processor = LocalVlm(name), hf.AutoProcessor.from_pretrained(name)
    portrait.save(file := BytesIO(), "PNG")
    reply = ours.reply([Message("user", (file.getvalue(), question))], is_yes_or_no=True)
    content = [{"type": "image"}, {"type": "text", "text": question}]
    chat = [{"role": "user", "content": content}]
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    inputs = processor(text=text, images=[portrait], do_image_splitting=False, return_tensors="pt")
    logits = ours.module(**inputs).logits[0, -1]
    yes, no = (logits[ours._ids(word)].logsumexp(0) for word in ("yes", "no"))
    assert reply.text == processor.decode(logits.argmax())
    assert reply.yes == pytest.approx(float(yes - no), abs=1e-3)


def test_the_describer_sees_the_patches_that_dinov2_gives(portrait):
    name, crop = "facebook/dinov2-small", portrait.resize((112, 112))
    whole = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
    inputs = hf.AutoImageProcessor.from_pretrained(name)(crop, **whole)
    theirs = hf.AutoModel.from_pretrained(name)(**inputs).last_hidden_state[:, 1:]
    assert torch.allclose(CropEncoder(name, 112, 8)(tensor_of(crop)[None]), theirs, atol=1e-3)


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"])
def test_the_tokens_for_images_leave_a_language_model_as_it_was(name):
    text = "A brown dog runs across the field and"
    ids = hf.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids
    theirs = hf.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    ours = LanguageModel.pretrained(name, build_tokenizer(name)).eval()
    assert ours.tokenizer(text).input_ids == ids[0].tolist()
    loss = ours.token_losses(ours.embed(ids), ids).mean()
    assert loss.item() == pytest.approx(theirs(ids, labels=ids).loss.item(), abs=1e-2)
    written = theirs.generate(ids, do_sample=False, max_new_tokens=4)[:, ids.shape[1] :]
    assert ours.continue_prompts(list(ours.embed(ids)), 4) == ours.tokenizer.batch_decode(written)
