"""What every package needs: errors, settings, and outputs that lose nothing."""
