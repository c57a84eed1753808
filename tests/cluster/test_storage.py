import networkx as nx

import graphopt


def test_an_output_can_be_a_uri(cli, tmp_path):
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "club.txt", data=False)
    run = tmp_path / "bucket" / "run"
    command = ["fit", tmp_path / "club.txt", "-o", run.as_uri(), "--preset", "quick", "--no-report"]
    assert cli(*command).status == 0
    (run / "extra-old.safetensors").write_text("an earlier run's")
    (run / "notes.txt").write_text("the user's")
    assert "--overwrite" in cli(*command).err
    assert cli(*command, "--overwrite", "--seed", 1).status == 0
    assert graphopt.load(run).seed == 1
    assert (run / "notes.txt").exists()
    assert "Cannot open the output" in cli(*command[:3], "nowhere://bucket/run").err
