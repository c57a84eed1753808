"""Shared utilities: errors, settings, outputs, PyTorch state and the conditional logit."""
