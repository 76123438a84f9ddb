"""The weights' step, on a rule whose satisfaction in logits is a known multiple of its weight."""

import pytest

from regbayes.constraints.controller import PIController


@pytest.mark.parametrize(
    ("gain", "integral_gain", "proportional_gain"),
    [(1, 0.5, 0.5), (1, 0.03, 1.5), (1.5, 0.03, 0.7), (5, 0.03, 0.3)],
)
def test_a_weight_settles_even_if_a_high_proportional_gain_makes_it_zigzag(
    gain, integral_gain, proportional_gain
):
    controller = PIController(integral_gain, proportional_gain)
    weight = controller.step(2.0, is_noisy=False)
    for _ in range(60):
        weight += controller.step(2.5 - gain * weight, is_noisy=False)
    assert gain * weight == pytest.approx(2.5, abs=0.05)
