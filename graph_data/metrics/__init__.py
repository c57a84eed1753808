"""Graph statistics, ranking metrics and baseline generators."""
