from capscout.files.formats.filetree import MIB
from capscout.sources.trees import LimitedReader, ReadLimit


def test_past_the_limit_manifests_and_what_they_mention_come_first():
    files = {f"a{number:03}.js": b"" for number in range(100)}
    files |= {"package.json": b'"node z/setup.js"', "z/setup.js": b'require("./deep")'}
    files |= {"z/deep.js": b""}
    reading = LimitedReader(dict.fromkeys(files, 1), ReadLimit(files=5, size=MIB))
    for batch in reading.batches():
        for path in batch:
            reading.tree.add(path, files[path])
    assert list(reading.tree.files)[:3] == ["package.json", "z/setup.js", "z/deep.js"]
    fetched = reading.fetched()
    assert len(fetched.files) == 5
    assert "78 more files" in fetched.unread[-1].reason
