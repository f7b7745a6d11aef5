"""The first run on a bare machine, on the real local model."""

import psutil

from support.homes import alive


def test_with_no_other_agent_a_whole_debate_runs_on_the_local_model(home):
    record = home.json(
        "Is 17 a prime number?",
        "--debaters",
        "2",
        "--rounds",
        "1",
        "--consensus",
        "off",
        timeout=1200,
    )

    assert [turn["stage"] for turn in record["turns"] if turn["stage"] != "repair"] == [
        *("opening", "opening", "rebuttal", "rebuttal", "conclusion")
    ]
    assert all(turn["success"] and turn["agent"] == "local" for turn in record["turns"])
    assert record["opening_votes"]
    assert (record["status"], record["cost_usd"], record["tokens_estimated"]) == (
        "completed",
        0,
        False,
    )
    assert "small model" in " ".join(record["notices"])
    assert "debate doctor" in " ".join(record["notices"])

    servers = psutil.Process(home.json("status")["pids"]["worker"]).children(recursive=True)
    assert any(process.name() == "ollama" for process in servers)
    home.debate("down")
    assert not [process for process in servers if alive(process.pid)]
