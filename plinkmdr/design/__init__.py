"""Study designs: which rows exist, what they weigh, which share a fold, and what a replicate exchanges."""
