"""The controller that moves a rule's weight until its satisfaction meets the aim."""

import math
from dataclasses import dataclass

_NOISE = 0.02  # errors this small say nothing about the gains
_LARGEST_ERROR = 3.0
_LASTING_ZIGZAGS = 8


@dataclass
class PIController:
    """A proportional-integral controller, in velocity form, whose gains adapt.

    With e = logit(aim) - logit(satisfaction), the weight's step is

        clip(integral_gain * e, -1, 1) + proportional_gain * (e - previous e)

    The first term is a Newton step for tokens that do not influence each other. But the counts
    remember past sweeps, and a link even feeds on itself, so alone it would oscillate; the second
    term damps that. A slow oscillation raises the proportional gain and lowers the integral gain,
    and a quick one lowers both. The paper's gradient step is smaller than this by the number of
    groundings.
    """

    integral_gain: float = 0.5
    proportional_gain: float = 0.5
    max_integral_gain: float = 2.0
    _least_proportional_gain: float = 0.3
    _previous: float = math.nan
    _steps_since_sign_change: int = 0
    _change: float = 0.0
    _zigzags: int = 0

    def step(self, error: float, is_noisy: bool) -> float:
        """Return the change in the weight for this error.

        A sampler's errors vary by chance, so the gains do not adapt if `is_noisy`.
        """
        error = min(max(error, -_LARGEST_ERROR), _LARGEST_ERROR)
        previous, self._previous = error if math.isnan(self._previous) else self._previous, error
        if not is_noisy:
            self._adapt(error, previous)
            self._damp_zigzag(error - previous)
        return min(max(self.integral_gain * error, -1.0), 1.0) + self.proportional_gain * (
            error - previous
        )

    def _adapt(self, error: float, previous: float) -> None:
        self._steps_since_sign_change += 1
        if error * previous < 0:
            if abs(error - previous) > _NOISE and self._steps_since_sign_change > 2:
                self.integral_gain, self.proportional_gain = (
                    0.6 * self.integral_gain,
                    min(1.5 * self.proportional_gain, 6.0),
                )
            elif abs(error) > max(0.5 * abs(previous), _NOISE):
                self.integral_gain, self.proportional_gain = (
                    0.7 * self.integral_gain,
                    0.7 * self.proportional_gain,
                )
            self.integral_gain, self.proportional_gain = (
                max(self.integral_gain, 0.03),
                max(self.proportional_gain, self._least_proportional_gain),
            )
            self._steps_since_sign_change = 0
        elif self._steps_since_sign_change > 10 and abs(error) > 0.9 * abs(previous):
            self.integral_gain = min(
                1.1 * self.integral_gain, self.max_integral_gain if abs(error) < 0.2 else 0.5
            )
            self.proportional_gain = max(self.proportional_gain, self.integral_gain)

    def _damp_zigzag(self, change: float) -> None:
        """Lower the proportional gain if the error changes direction at every step.

        Too high a gain does that, even while the error keeps its sign. A rule over a few
        tokens that all turn together can need less than the usual least gain.
        """
        has_turned = change * self._change < 0
        is_lasting = abs(change) > max(0.7 * abs(self._change), _NOISE)
        self._change, self._zigzags = change, self._zigzags + 1 if has_turned and is_lasting else 0
        if self._zigzags > _LASTING_ZIGZAGS:
            self._least_proportional_gain *= 0.7
        if self._zigzags > 1:
            self.proportional_gain = max(
                0.7 * self.proportional_gain, self._least_proportional_gain
            )

    def reset(self) -> None:
        """Forget the last error, while the weight stays at 0."""
        self._previous = math.nan
