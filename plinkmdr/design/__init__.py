"""Study designs: which rows exist, what they weigh, which share a fold, and what a replicate exchanges."""

from plinkmdr.design.build import build_design
from plinkmdr.design.tucc import tucc_files

__all__ = ["build_design", "tucc_files"]
