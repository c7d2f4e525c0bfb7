import os

import pytest

from spamnb._base.stamps import file_stamp


@pytest.mark.parametrize("time", [0, 1_700_000_000_123_456_789, -(10**9) + 1, 10**19])
def test_it_agrees_with_stat(tmp_path, time):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    path.write_bytes(b"abc")
    os.utime(path, ns=(0, time))
    status = path.stat()
    assert file_stamp(str(path)) == (3, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def test_only_a_missing_file_has_none(tmp_path):
    assert file_stamp(str(tmp_path / "file")) is None
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        file_stamp(str(tmp_path / "file/below"))
    with pytest.raises(ValueError, match="null byte"):
        file_stamp(f"{tmp_path}/file\0more")
