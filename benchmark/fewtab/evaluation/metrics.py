"""The metrics' names and directions. Everything that picks a winner asks here."""

from typing import Literal, NamedTuple

#: Those that can lead a classification table.
Score = Literal["accuracy", "balanced_accuracy", "auroc", "log_loss"]


class Metric(NamedTuple):
    title: str
    sign: int  # +1 where higher is better
    ideal: float

    @property
    def axis(self) -> str:
        return f"{self.title} ({'higher' if self.sign > 0 else 'lower'} is better)"

    def error(self, value: float) -> float:
        """The distance from a perfect score."""
        return self.sign * (self.ideal - value)


METRICS = {
    "accuracy": Metric("Accuracy", +1, 1),
    "balanced_accuracy": Metric("Balanced accuracy", +1, 1),
    "auroc": Metric("AUROC", +1, 1),
    "log_loss": Metric("Log loss", -1, 0),
    "rmse": Metric("RMSE", -1, 0),
    "r2": Metric("R²", +1, 1),
    "noise_spread": Metric("Spread of noise tokens", -1, 0),
    "pair_cosine": Metric("Cosine of matching tokens", +1, 1),
}
