"""What models are ranked by: a file for each statistic, and a line for each here."""

from plinkmdr.engine.statistics.accuracy import Accuracy
from plinkmdr.engine.statistics.base import Statistic
from plinkmdr.engine.statistics.pdt import Pdt
from plinkmdr.engine.statistics.recall import MeanRecall
from plinkmdr.engine.statistics.threshold import Threshold

STATISTICS: dict[str, Statistic] = {
    "accuracy": Accuracy(),
    "threshold": Threshold(),
    "recall": MeanRecall(),
    "pdt": Pdt(),
}
