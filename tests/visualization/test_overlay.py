import numpy as np

from mevis_ext.visualization.overlay import (
    FLAG_COLOR,
    Flag,
    Overlay,
    color_of,
    draw_legend,
    draw_masks,
)

RED, BLUE = (200, 0, 0), (0, 0, 200)


def colors_in(pixels):
    return set(map(tuple, pixels.reshape(-1, 3).tolist()))


def test_a_mask_is_tinted_and_outlined_and_nothing_else_changes():
    image, mask = np.full((30, 40, 3), 100, np.uint8), np.zeros((30, 40), bool)
    mask[5:20, :25] = True
    drawn = draw_masks(image, [mask, np.zeros_like(mask)], [RED, BLUE], opacity=0.5)
    assert colors_in(drawn[6:19, 1:24]) == {(150, 50, 50)}
    assert colors_in(drawn[5, :25]) == colors_in(drawn[5:20, 0]) == {RED}
    assert colors_in(drawn[~mask]) == colors_in(image) == {(100, 100, 100)}


def test_where_masks_overlap_both_colours_show():
    drawn = draw_masks(np.zeros((30, 40, 3), np.uint8), np.ones((2, 30, 40), bool), [RED, BLUE], 1)
    assert colors_in(drawn[1:-1, 1:-1]) == {RED, BLUE}


def test_a_legend_wraps_a_long_sentence_but_not_without_end():
    short, long, endless = (draw_legend([("a cat " * n, [RED])], 200, 14) for n in (1, 7, 900))
    assert len(short) < len(long) < len(endless) < 4 * len(short)
    assert short.shape[1] < endless.shape[1] <= 200
    assert RED in colors_in(short)


def test_an_overlay_has_a_legend_only_where_there_is_room():
    def drawn(size):
        return Overlay(["a cat", "a dog"], size).draw(
            np.zeros((*size, 3), np.uint8), np.zeros((2, *size), bool)
        )

    roomy = drawn((240, 320))
    assert tuple(round(0.8 * part) for part in color_of(1)) in colors_in(roomy[:80])
    assert not roomy[80:].any()
    assert not drawn((40, 40)).any()


def test_a_legend_says_that_a_sentence_has_no_mask_until_it_has_had_one():
    image, masks = np.zeros((240, 320, 3), np.uint8), np.zeros((3, 1, 240, 320), bool)
    masks[1, 0, 200:] = True
    overlay = Overlay(["a cat"], (240, 320))
    before, during, after = (overlay.draw(image, x)[:100].any((0, 2)).sum() for x in masks)
    assert before > during == after


def test_a_flag_gets_a_border_a_box_and_a_line_of_the_legend():
    image, masks = np.zeros((240, 320, 3), np.uint8), np.zeros((1, 240, 320), bool)
    overlay, flag = Overlay(["a cat"], (240, 320)), Flag("leaps", np.array([0.5, 0.5, 0.75, 0.75]))
    plain, flagged = (overlay.draw(image, masks, flags) for flags in ([], [flag]))
    assert colors_in(flagged[-1]) == colors_in(flagged[117, 160:240]) == {FLAG_COLOR}
    assert not flagged[120:180, 160:240].any() and FLAG_COLOR not in colors_in(plain)
    assert flagged[5:100, 10].any(1).sum() > plain[5:100, 10].any(1).sum()


def test_the_legend_gives_way_to_the_subject():
    image, mask = np.zeros((240, 320, 3), np.uint8), np.zeros((240, 320), bool)
    mask[:100] = True
    for subject in (mask, ~np.zeros_like(mask)):
        drawn = Overlay(["a cat"], (240, 320)).draw(image, [subject])
        assert (drawn[subject] == draw_masks(image, [subject], [color_of(0)])[subject]).all()
        assert drawn[200:].any()
