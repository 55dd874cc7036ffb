import json

import pytest

from motherlode.pipelines.live.kafka import KafkaFeed
from motherlode.pipelines.live.messages import Messages
from motherlode.pipelines.readers.layout import Hints
from motherlode.sketches import InputError
from tests.pipelines.live.kafka_cluster import cluster
from tests.pipelines.live.running import final, total, until, written
from tests.pipelines.live.test_files import append


@pytest.fixture(scope="module")
def kafka():
    with cluster() as found:
        yield found


def events(seconds):
    return [json.dumps({"ts": second, "item": "x"}) for second in seconds]


def test_a_topic_is_counted_once_across_partitions_and_kills(kafka, start, tmp_path):
    address, send = kafka
    send(
        "clicks",
        ["{broken", None, json.dumps({"ts": 0, "item": "x"}, indent=2), "\n".join(events([1, 2]))],
    )
    command = (
        "frequent",
        f"kafka://{address}/clicks",
        "--item=item",
        "--window=1h",
        "--lateness=0",
        "--state=state",
        "--output=out/",
    )
    for day in range(3):
        for partition in range(4):
            send("clicks", events(range(86400 * day, 86400 * (day + 1), 60)), partition)
        run = start(*command)
        run.until(lambda day=day: total(written(tmp_path / "out")) > 4 * 1440 * day + 3000)
        run.kill()
    run = start(*command)
    run.until(lambda: total(written(tmp_path / "out")) >= 3 + 4 * 1440 * 3)
    run.end()
    assert [row["estimate"] for row in final(written(tmp_path / "out"))] == [243] + [240] * 71
    (aside,) = map(json.loads, (tmp_path / "state" / "set-aside.jsonl").open())
    assert (aside["offset"], aside["record"], aside["file"][-11:]) == (0, "{broken", "partition 0")


def lines_of(feed):
    feed.wait()
    return [
        line
        for each in feed.arrivals()
        for block in each.layout.blocks(None, ["line"])
        for line in block.decode().batch[0].to_pylist()
    ]


def test_a_start_at_the_end_passes_over_what_is_there(kafka):
    address, send = kafka
    send("end", ["old"])
    feed = KafkaFeed(f"kafka://{address}/end", None, None, print, skips=True)
    send("end", ["new"])
    assert until(lambda: lines_of(feed)) == ["new"]
    feed.close()


def test_offsets_that_are_gone_are_told_of_and_a_new_topic_is_refused(kafka):
    address, send = kafka
    for _ in range(12):  # the mock keeps a few megabytes
        send("brief", ["x" * 900_000])
    notes = []
    KafkaFeed(f"kafka://{address}/brief", None, [[0, 0]], notes.append, skips=False).close()
    assert "Kafka deleted offsets 0 to" in notes[0]
    with pytest.raises(InputError, match="made anew"):
        KafkaFeed(f"kafka://{address}/brief", None, [[0, 99]], print, skips=False)


def test_a_cluster_that_is_gone_and_a_login_in_the_address_are_refused(
    monkeypatch, motherlode, tmp_path
):
    monkeypatch.setattr("motherlode.pipelines.live.kafka._TIMEOUT", 1)
    with cluster() as (address, _):
        pass
    assert "Connection refused" in motherlode("frequent", f"kafka://{address}/a").refusal
    assert "secret" not in motherlode("frequent", f"kafka://me:secret@{address}/a").refusal
    (settings := tmp_path / "kafka.properties").write_text("sasl.password secret\n")
    refusal = motherlode("frequent", f"kafka://{address}/a", "--kafka-config", settings).refusal
    assert "lines like" in refusal and "secret" not in refusal


def test_a_first_run_at_the_end_remembers_that_though_nothing_came(kafka, start, tmp_path):
    address, send = kafka
    send("later", ["old"])
    (tmp_path / "a.txt").write_text("old\n")
    for number, (source, add) in enumerate(
        [
            (f"kafka://{address}/later", lambda: send("later", ["new"])),
            ("a.txt", lambda: append(tmp_path / "a.txt", "new\n")),
        ]
    ):
        command = "frequent", source, "--follow", "--start=end", f"--state={number}", "--json"
        first = start(*command)
        first.until((tmp_path / str(number) / "state.summary").exists)
        first.kill()
        add()
        second = start(*command)
        assert [row["line"] for row in second.until(lambda second=second: second.rows)] == ["new"]


def test_a_message_ends_its_record_whatever_its_quotes():
    values = [b"1,a", b'2,"b', b'3,"c,""x"""', b'4,d"']
    messages = Messages.like("topic", values, Hints(names=("n", "item")))
    (block,) = messages.stretch("topic", values, "offset", int).blocks(None, ["item"])
    decoded = block.decode()
    assert decoded.batch[0].to_pylist() == ["a", None, 'c,"x"', 'd"']
    assert [text for _, text in decoded.describe(decoded.faults[1][0])] == ['2,"b']
