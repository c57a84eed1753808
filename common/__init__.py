"""What every package needs: errors, settings, outputs, torch state and the conditional logit."""
