import json

from mevis_ext.common.json_stream import stream_json


def test_iterators_are_written_as_the_lists_that_they_give(tmp_path):
    def content(kind):
        inner = kind({"name": 'é"', "values": kind(range(count))} for count in range(3))
        return {"empty": {}, "none": kind([]), "inner": inner}

    stream_json(tmp_path / "file", content(iter) | {"range": range(2)})
    assert (tmp_path / "file").read_text() == json.dumps(content(list) | {"range": [0, 1]})
