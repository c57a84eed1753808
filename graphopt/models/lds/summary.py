"""What `graphopt lds` tells the user about a run."""

from typing import Any

from graphopt.printing import print_table

ACCURACIES = ("cross_validated", "early_stop", "test")


def print_report(report: dict[str, Any]) -> None:
    def percent(share: float | None) -> str:
        return "-" if share is None else f"{100 * share:.1f}"

    counts = ", ".join(f"{n:,} {part.replace('_', '-')}" for part, n in report["labels"].items())
    print(f"{report['rows']:,} rows, {report['classes']} classes. Labels: {counts}.")
    print_table(
        ["method", "labels", *(f"{part.replace('_', '-')} %" for part in ACCURACIES)],
        [
            [
                name,
                f"{method['labels_learned_from']:,}",
                *(percent(method.get(f"{part}_accuracy")) for part in ACCURACIES),
            ]
            for name, method in report["methods"].items()
        ],
    )
    print("\n".join([*label_sentences(report), *graph_sentences(report)]))


def label_sentences(report: dict[str, Any]) -> list[str]:
    """Whether a baseline did better, and what the labels are owed to."""
    if not report["folds"]:
        return []
    scores = {n: m["cross_validated_accuracy"] or 0 for n, m in report["methods"].items()}
    best, sentences = max(scores, key=scores.__getitem__), []
    if report["folds"] == 1:
        sentences.append("Only the early-stop labels were held out: the graph learned the others.")
    if scores[best] > scores["LDS"]:
        sentences.append(
            f"On held-out labels, {best} is better than LDS: "
            f"{scores[best]:.1%} against {scores['LDS']:.1%}."
        )
    if report["teacher"]:
        shares = sorted(report["teacher_shares"].items(), key=lambda pair: -pair[1])
        parts = ", ".join(f"{share:.0%} {name}" for name, share in shares if share >= 0.005)
        sentences.append(
            f"Predictions blend the GCN ({report['gcn_share']:.0%}) with a teacher: {parts}."
        )
    if report["doubted"]:
        sentences.append(f"Kept, but listed in doubted.tsv: {report['doubted']:,} of your labels.")
    return sentences


def graph_sentences(report: dict[str, Any]) -> list[str]:
    """Which graph the run kept, and what it is like."""
    sentences, given = [], ""
    if report["given_edges"]:
        kept = report["expected_given_edges"]
        given = f", {kept:,.0f} of them among the {report['given_edges']:,} given"
        if report["start"] != "given":
            sentences.append("Started from nearest neighbours: the given graph scored lower.")
        elif unlikely := report["unlikely_given_edges"]:
            sentences.append(
                f"{unlikely:,} given edges look false or useless: edges.tsv has them below 0.5."
            )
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
