"""The summary of a run that `graphopt lds` prints."""

from typing import Any

from graphopt.printing import print_table

ACCURACIES = ("cross_validated", "early_stop", "test")
COLUMNS_SHOWN = 8


def print_report(report: dict[str, Any]) -> None:
    """Print the table of accuracies, and describe the predictions and the graph."""

    def percent(share: float | None) -> str:
        return "-" if share is None else f"{100 * share:.1f}"

    counts = ", ".join(f"{n:,} {part.replace('_', '-')}" for part, n in report["labels"].items())
    print(f"{report['rows']:,} rows, {report['classes']} classes. Labels: {counts}.")
    print_table(
        ["method", "labels used", *(f"{part.replace('_', '-')} %" for part in ACCURACIES)],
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
    """Say whether a baseline beat LDS, and which models the predictions come from."""
    if not report["folds"]:
        return []
    scores = {n: m["cross_validated_accuracy"] or 0 for n, m in report["methods"].items()}
    best, sentences = max(scores, key=scores.__getitem__), []
    if report["folds"] == 1:
        sentences.append(
            "Validation used only the early-stop labels, because the others trained the graph."
        )
    if scores[best] > scores["LDS"]:
        sentences.append(
            f"On held-out labels, {best} is better than LDS: "
            f"{scores[best]:.1%} against {scores['LDS']:.1%}."
        )
    if report["teacher"]:
        shares = sorted(report["teacher_shares"].items(), key=lambda pair: -pair[1])
        parts = ", ".join(f"{share:.0%} {name}" for name, share in shares if share >= 0.005)
        sentences.append(
            f"Predictions blend the GCN ({report['gcn_share']:.0%}) with an ensemble of classic "
            f"classifiers ({1 - report['gcn_share']:.0%}). The ensemble is {parts}."
        )
    if report["doubted"]:
        sentences.append(
            f"{report['doubted']:,} of your labels may be wrong: see doubted.tsv. "
            "No label was changed."
        )
    return sentences


def graph_sentences(report: dict[str, Any]) -> list[str]:
    """Say which graph the run kept, how large it is, and which columns made it."""
    sentences, given = [], ""
    if report["given_edges"]:
        kept = report["expected_given_edges"]
        given = f", including {kept:,.0f} of the {report['given_edges']:,} that you gave"
        if report["start"] != "given":
            sentences.append(
                "Your graph scored lower than a nearest-neighbour graph, which was used instead."
            )
        if doubted := report["doubted_edges"]:
            sentences.append(
                f"doubted-edges.tsv lists the {doubted:,} of your edges that are likeliest to be "
                "false, worst first."
            )
    if report["episodes"] == 0:
        choice = "the initial graph, because episodes is 0"
    elif report["kept_start"]:
        choice = "the initial graph, because learning lowered the early-stop accuracy"
    else:
        choice = f"the graph learned in episode {report['best_episode']} of {report['episodes']}"
    size = f"A graph sampled from it has about {report['expected_edges']:,.0f} edges{given}"
    if len(columns := report["columns"]) > 1:
        shown = [f"{name} {share:.0%}" for name, share in columns.items()][:COLUMNS_SHOWN]
        if rest := [*columns.values()][COLUMNS_SHOWN:]:
            shown.append(f"{len(rest):,} more {sum(rest):.0%}")
        size += f". The columns' shares of the distance between rows are: {', '.join(shown)}"
    return [*sentences, f"Kept {choice}.", f"{size}."]
