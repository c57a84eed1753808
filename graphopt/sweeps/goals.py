"""What each kind of sweep optimises."""

from graphopt.cluster.sweep_log import Goal

GOALS = {
    "rollouts": Goal("mean_error", "min"),
    "pretraining": Goal("final_distance", "min"),
    "links": Goal("auc", "max"),
    "lds": Goal("early_stop_accuracy", "max", tie_break="early_stop_loss"),
}
