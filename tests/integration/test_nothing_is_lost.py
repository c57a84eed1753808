"""No command costs the user a file or a finished result, however it ends."""

import errno
import os
import random
import shutil
import stat
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pyarrow.fs import LocalFileSystem

import graphopt
from graphopt import InputError
from graphopt import jobs as client
from graphopt.common import outputs
from graphopt.runs.checkpoints import Journal

STORED = Path(__file__).parent / "stored"
CLUB = nx.Graph(nx.karate_club_graph().edges)
QUICK = "--preset quick --set encoder_updates=0 --set sweeps=2"
LDS = "rows.csv --label kind --set episodes=0 --set inner_steps=5 --set trees=2 --no-report"
COMMANDS = {
    "fit": f"fit club.txt -o out {QUICK} --no-report",
    "generate": "generate graph -n 2 -o out",
    "evaluate": f"evaluate club.txt -o out {QUICK} --method policy --no-baselines --no-report",
    "lds": f"lds {LDS} -o out",
    "sweep": f"sweep lds {LDS} -o out --trials 1",
    "predict": "predict graph --top 5 --method embed -o out/result.tsv",
    "complete": "complete knowledge queries.tsv -o out/result.tsv",
    "classify": "classify sweep/best rows.csv -o out/result.tsv",
}
USERS = ["mine.safetensors", "checkpoint/mine.pt", "tensorboard/mine", "graph-7.tsv", "run/notes"]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A user's folder, with inputs and the runs of the first release."""
    monkeypatch.chdir(shutil.copytree(STORED / "format-1", tmp_path / "desk"))
    nx.write_edgelist(CLUB, "club.txt", data=False)
    Path("queries.tsv").write_text("e0\tplus2\t?\n")
    rows = {"size": np.arange(40) % 2 + np.sin(np.arange(40)), "soil": ["clay", "sand"] * 20}
    pd.DataFrame(rows | {"kind": ["oak", "elm"] * 10 + [""] * 20}).to_csv("rows.csv", index=False)
    return Path.cwd()


@pytest.fixture
def run(cli):
    return lambda words: cli(*words.split())


def quick(data, *output, **settings):
    return graphopt.fit(data, *output, preset="quick", encoder_updates=0, sweeps=2, **settings)


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("the user's")


def contents(folder):
    """The files that a user sees."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(f): (folder / f).read_bytes() for f in files if ".graphopt" not in str(f)}


def on_each_write(patch, act):
    """Call `act` as each file is flushed, and before each step of a swap."""

    class Watched:
        def __getattr__(self, name):
            if name in ("move", "delete_file", "delete_dir", "open_output_stream"):
                act()
            return getattr(LocalFileSystem(), name)

    patch.setattr(os, "fsync", lambda _: act())
    patch.setattr(outputs, "LocalFileSystem", Watched)


ON_RAY = [pytest.mark.ray, pytest.mark.drill]


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=ON_RAY * (n == "sweep")) for n in [*COMMANDS, "report"]]
)
def test_a_kill_or_a_full_disk_leaves_the_old_result_or_the_new(name, desk, run, request):
    if name == "sweep":
        request.getfixturevalue("local_ray")
    out, command = desk / "out", COMMANDS.get(name, COMMANDS["fit"])
    assert run(command).status == 0
    plant(out, USERS)
    again = f"{command} --overwrite" + " --seed 1" * ("result.tsv" not in command)
    again = "report out" if name == "report" else again
    old, killed = contents(out), []
    first = shutil.copytree(out, desk / "first")

    # A copy taken at a write is what a kill at that moment leaves.
    with pytest.MonkeyPatch.context() as patch:
        on_each_write(patch, lambda: killed.append(shutil.copytree(out, desk / f"{len(killed)}")))
        assert run(again).status == 0
    new = contents(out)
    assert killed and new.items() >= dict.fromkeys(USERS, b"the user's").items()
    for remains in killed:
        outputs.finish_interrupted_write(remains)
        assert contents(remains) in (old, new)

    for fatal in random.Random(name).sample(range(len(killed)), min(2, len(killed))):
        shutil.rmtree(out)
        shutil.copytree(first, out)
        writes = iter(range(fatal, -1000, -1))

        def fill_disk(writes=writes):
            if next(writes) <= 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with pytest.MonkeyPatch.context() as patch:
            on_each_write(patch, fill_disk)
            outcome = run(again)
        assert outcome.status == 1 and "No space left" in outcome.err
        has_swapped = any(out.glob(f"*/{outputs.PLAN}"))
        outputs.finish_interrupted_write(out)
        assert contents(out).keys() == new.keys() if has_swapped else contents(out) == old
        assert run(again).status == 0


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("generate", "nodes.tsv"),
        ("generate", "graph-1.tsv"),
        ("fit", "formation.safetensors"),
        ("fit", "run.json"),
        ("lds", "edges.tsv"),
        ("evaluate", "split/train.tsv"),
        ("evaluate", "run"),
        ("sweep", "best/predictions.tsv"),
    ],
)
def test_a_users_file_of_one_of_our_names_is_refused(desk, run, command, name):
    plant(desk / "out", [name])
    outcome = run(f"{COMMANDS[command]} --overwrite")
    assert outcome.status == 1 and f"{name} is not from this command" in outcome.err
    assert contents(desk / "out") == {name: b"the user's"}


def test_overwriting_drops_stale_files_keeps_edited_ones_and_keeps_permissions(desk, run):
    run("generate graph -n 3 -o out")
    plant(desk / "out", ["graph-2.tsv"])
    run(COMMANDS["predict"])
    for name in ("graph-0.tsv", "result.tsv"):
        (desk / "out" / name).chmod(0o600)
    assert run("generate graph -o out --overwrite").status == 0
    assert run(f"{COMMANDS['predict']} --overwrite").status == 0
    assert set(contents(desk / "out")) == {"graph-0.tsv", "graph-2.tsv", "nodes.tsv", "result.tsv"}
    for name in ("graph-0.tsv", "result.tsv"):
        assert stat.S_IMODE((desk / "out" / name).stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["fit", "generate", "evaluate", "lds"])
def test_a_result_without_a_manifest_is_recognised(desk, run, name):
    run(COMMANDS[name])
    for manifest in list(desk.glob("out/**/.graphopt*")):
        manifest.unlink()
    plant(desk / "out", USERS)
    before = contents(desk / "out")
    assert run(f"{COMMANDS[name]} --overwrite --seed 1").status == 0
    assert contents(desk / "out").keys() == before.keys() and contents(desk / "out") != before


def test_a_run_of_the_first_release_is_replaced_whole(desk):
    quick(CLUB, "graph", overwrite=True)
    assert not {"policy.safetensors", "checkpoint"} & {p.name for p in Path("graph").iterdir()}
    assert not graphopt.load("graph").extras


@pytest.mark.parametrize(
    "command",
    [
        "predict graph --top 5 -o graph/run.json",
        "predict graph --top 5 -o knowledge/nodes.json",
        "predict graph --pairs club.txt -o link.txt",
        "classify sweep/best rows.csv -o sweep/best/predictions.tsv",
        "classify sweep/best data -o data/nodes.tsv",
        "evaluate data/edges.tsv --columns 1,2 -o data",
        "generate graph -o data",
    ],
)
def test_an_input_or_a_part_of_a_result_is_no_output(desk, run, command):
    Path("link.txt").symlink_to("club.txt")
    Path("data").mkdir()
    shutil.copy("club.txt", "data/edges.tsv")
    Path("data/nodes.tsv").write_text("node\n" + "\n".join(map(str, CLUB)))
    before = contents(desk)
    assert run(f"{command} --overwrite").status == 1
    assert contents(desk) == before


def test_a_manifest_cannot_name_files_outside_its_folder(desk):
    quick(CLUB, "out")
    Path("out/.graphopt-run.json").write_text('{"../club.txt": null}')
    quick(CLUB, "out", overwrite=True)
    assert Path("club.txt").exists()


def test_the_old_run_serves_until_the_new_one_has_resumed_to_its_end(desk, monkeypatch):
    def interrupt(*_, **__):
        assert graphopt.load("out").seed == 0
        raise KeyboardInterrupt

    quick(CLUB, "out")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(graphopt.GraphModel, "write", interrupt)
        quick(CLUB, "out", seed=1, overwrite=True)
    with pytest.raises(InputError, match="--resume"):
        quick(CLUB, "out", seed=1)
    assert graphopt.load("out").seed == 0
    quick(CLUB, "out", seed=1, resume=True)
    assert graphopt.load("out").seed == 1


def test_a_result_is_set_aside_if_a_file_appears_in_its_way(desk, monkeypatch):
    quick(CLUB).save("out")
    monkeypatch.setattr(Journal, "checkpoint", lambda *_: plant(desk / "out", ["job.json"]))
    with pytest.raises(graphopt.GraphOptError, match="The result is in") as caught:
        quick(CLUB, "out", seed=1, overwrite=True)
    assert graphopt.load(str(caught.value).split()[-1].rstrip(".")).seed == 1
    assert Path("out/job.json").read_text() == "the user's"


def test_a_folder_has_one_writer(desk, run):
    with outputs.locked(desk / "out"):
        assert "Another graphopt is writing" in run(COMMANDS["generate"]).err
    assert run(COMMANDS["generate"]).status == 0


def test_an_unfinished_job_is_fetched_beside_the_finished_run(desk):
    class Jobs:
        def fetch(self, job, entrypoint, code, folder):
            shutil.copytree("there", folder)

    quick(CLUB, "out")
    quick(CLUB, "there", seed=1)
    Path("there/run.json").rename("run.json")
    assert client.fetch(Jobs(), "job", Path("out"), overwrite=True)
    assert graphopt.load("out").seed == 0
    Path("run.json").rename("there/run.json")
    assert client.fetch(Jobs(), "job", Path("out"), overwrite=True)
    assert graphopt.load("out").seed == 1


@pytest.mark.parametrize("part", ["ids", "labels", "node features"])
def test_resuming_refuses_any_changed_input(desk, part):
    def write(ids="n", labels="a", scale=1):
        edges = "".join(f"{ids}{u}\t{ids}{v}\n" for u, v in CLUB.edges)
        Path("data/edges.tsv").write_text(edges)
        nodes = "".join(f"{ids}{node}\t{labels}\n" for node in CLUB)
        Path("data/nodes.tsv").write_text(f"node\tlabel\n{nodes}")
        sp.save_npz("data/features.npz", sp.csr_array(scale * np.eye(34)))

    Path("data").mkdir()
    write()
    quick("data", "out")
    Path("out/run.json").unlink()
    write(**{"scale": 2} if part == "node features" else {part: "other"})
    with pytest.raises(InputError, match=f"begun with other {part}"):
        quick("data", "out", resume=True)


def test_resuming_lds_refuses_renamed_classes(desk, run):
    run(COMMANDS["lds"])
    Path("rows.csv").write_text(Path("rows.csv").read_text().replace("oak", "yew"))
    assert "begun with other labels" in run(f"{COMMANDS['lds']} --resume").err


def test_a_model_caches_in_its_own_run_only(desk):
    arrays = {"vectors": np.ones((34, 2))}
    stale = quick(CLUB, "out")
    fresh = quick(nx.cycle_graph(34), "out", overwrite=True)
    stale.train_once("link_embedding", lambda: arrays)
    assert not graphopt.load("out").extras
    fresh.train_once("link_embedding", lambda: arrays)
    assert "link_embedding" in graphopt.load("out").extras


@pytest.mark.parametrize(
    "name",
    [
        "run.json",
        "nodes.json",
        "graph.safetensors",
        "formation.safetensors",
        "extra-link_embedding.safetensors",
        "metrics.jsonl",
    ],
)
def test_a_file_from_another_run_is_named(desk, name):
    quick(CLUB, "out")
    quick(nx.cycle_graph(34), "other", seed=1)
    shutil.copy(Path("other" if name == "run.json" else "graph", name), "out")
    if name == "graph.safetensors":
        shutil.copy(Path("other", name), "out")
    with pytest.raises(InputError, match=f"{name} is missing or damaged"):
        graphopt.load("out")


@pytest.mark.parametrize("folder", ["graph", "knowledge", "sweep/best"])
def test_a_damaged_file_of_the_first_release_is_named(desk, folder):
    for path in Path(folder).glob("*.*"):
        if path.name in (
            "nodes.json",
            "graph.safetensors",
            "start.safetensors",
            "model.safetensors",
        ):
            whole = path.read_bytes()
            for damage in (whole[:20], b"{}", Path("graph/reward.safetensors").read_bytes()):
                path.write_bytes(damage)
                with pytest.raises(InputError, match=path.name):
                    graphopt.load(folder)
            path.write_bytes(whole)
