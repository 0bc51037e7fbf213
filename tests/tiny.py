"""Settings that make a training take seconds."""

TINY = {"size": 24, "filters": [8, 8], "head": [16], "batch_size": 12, "learning_rate": 0.004}
TINY["least_batches"] = 0
TINY_WORDS = [word for name, value in TINY.items() for word in ("--set", f"{name}={value}")]
