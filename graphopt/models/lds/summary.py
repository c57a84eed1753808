"""What `graphopt lds` tells the user about a run."""

from typing import Any

from graphopt.printing import print_table


def print_report(report: dict[str, Any]) -> None:
    def percent(share: float | None) -> str:
        return "-" if share is None else f"{100 * share:.1f}"

    counts = ", ".join(f"{n:,} {part.replace('_', '-')}" for part, n in report["labels"].items())
    print(f"{report['rows']:,} rows, {report['classes']} classes. Labels: {counts}.")
    print_table(
        ["method", "labels learned from", "selected on", "early-stop %", "test %"],
        [
            [
                name,
                f"{method['labels_learned_from']:,}",
                f"{method['labels_selected_on']:,}",
                percent(method["early_stop_accuracy"]),
                percent(method["test_accuracy"]),
            ]
            for name, method in report["methods"].items()
        ],
    )
    print("\n".join(graph_sentences(report)))


def graph_sentences(report: dict[str, Any]) -> list[str]:
    """Which graph the run kept, and what it is like."""
    sentences, given = [], ""
    if report["given_edges"]:
        kept = report["expected_given_edges"]
        given = f", {kept:,.0f} of them among the {report['given_edges']:,} given"
        if report["start"] != "given":
            sentences.append("Started from nearest neighbours: the given graph scored lower.")
    if report["episodes"] == 0:
        choice = "the starting graph: no episode of learning was asked for"
    elif report["kept_start"]:
        choice = "the starting graph: learning it did not improve early-stop accuracy"
    else:
        choice = f"the graph learned in episode {report['best_episode']} of {report['episodes']}"
    size = f"It has {report['expected_edges']:,.0f} expected edges{given}"
    return [
        *sentences,
        f"Kept {choice}.",
        f"{size}; a row's own weight is {report['self_loop']:.3g}.",
    ]
