"""What writing must never destroy, and the standard output's failures."""

import io
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import redirect_stdout
from pathlib import Path

import click
import filelock
import pytest
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
from assortopt.cli import main
from assortopt.io.atomic import replacing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses links, FIFOs and /dev/full")


def run(arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def write(path, content=b"new"):
    with replacing(path) as file:
        file.write(content)


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("c.csv").write_text("item,revenue,weight\ncafé,5,1\n抹茶,5,2\n", encoding="utf-8")
    Path("out").mkdir()
    run("learn start shop.ao -k 2 --features weight")
    return Path("shop.ao")


@pytest.mark.parametrize("link", [shutil.copy, os.link, os.symlink])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("solve c.csv --report out/page.html", "page.html"),
        *[("benchmark c.csv --out out", name) for name in ("results.csv", "summary.csv", "plot.png")],
        *[("simulate --out out", name) for name in ("summary.csv", "traces.csv", "plot.png")],
    ],
)
def test_no_command_overwrites_a_state_file(command, output, link, shop):
    content = shop.read_bytes()
    link(shop.resolve(), path := Path("out", output))
    assert "would overwrite a saved model or learner" in run(command).stderr
    assert path.read_bytes() == content


def test_no_function_overwrites_a_state_file(shop):
    with pytest.raises(ao.InputError, match="saved model or learner"):
        ao.plan("c.csv").write_report(shop)
    with pytest.raises(ao.InputError, match="saved model or learner"):
        ao.benchmark([ao.Problem([1], weights=[1])], {"auto": ao.Auto()}, out=shop)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_benchmark_keeps_its_source(link):
    link(Path("c.csv").resolve(), "out/results.csv")
    assert "would overwrite the input c.csv" in run("benchmark c.csv --out out").stderr


def test_a_fifo_is_not_replaced():
    os.mkfifo("pipe")
    with pytest.raises(ao.InputError, match="not a regular file"):
        ao.save(ao.EpochUCB(2, 1), "pipe")
    assert Path("pipe").is_fifo()


def test_a_read_only_state_is_not_replaced_and_gives_no_offers(shop):
    shop.chmod(0o444)
    with pytest.raises(ao.InputError, match="read-only"):
        ao.save(ao.EpochUCB(2, 1), shop)
    result = run("learn offer shop.ao c.csv")
    assert (result.stdout, "read-only" in result.stderr) == ("", True)


def test_a_file_keeps_its_permissions_and_its_owner():
    write("file")
    os.chmod("file", 0o660)
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown("file", *owner)
    write("file")
    new = os.stat("file")
    assert (stat.S_IMODE(new.st_mode), new.st_uid, new.st_gid) == (0o660, *owner)


def test_the_next_write_removes_a_killed_writers_draft():
    code = """if True:
        import os
        from assortopt.io.atomic import replacing
        os.replace = lambda *_: os.kill(os.getpid(), 9)
        with replacing("out/a[1]") as file:
            file.write(b"lost")"""
    for _ in range(3):
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert len(os.listdir("out")) == 1
    write("out/a[1]")
    assert os.listdir("out") == ["a[1]"]


def test_writers_at_once_all_succeed_and_leave_one_whole_file():
    contents = [bytes([value]) * 10_000 for value in range(60)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, ["out/file"] * 60, contents))
    assert (os.listdir("out"), Path("out/file").read_bytes() in contents) == (["file"], True)


def test_the_file_is_synced_before_it_moves_and_the_folder_after(monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, os.path.exists("out/file"))))
    write("out/file")
    assert synced == [(os.stat("out/file").st_ino, False), (os.stat("out").st_ino, True)]


def test_every_account_may_take_the_lock():
    assert stat.S_IMODE(os.stat("shop.ao.lock").st_mode) == 0o666


def test_status_waits_for_the_lock():
    run("learn status shop.ao")
    with ThreadPoolExecutor(1) as pool, filelock.FileLock("shop.ao.lock"):
        future = pool.submit(main, ["learn", "status", "shop.ao"], standalone_mode=False)
        assert not wait([future], timeout=0.3).done
    assert future.exception() is None


def test_status_works_where_no_lock_can_be_made():
    os.remove("shop.ao.lock")
    os.mkdir("shop.ao.lock")  # unlike a read-only folder, this stops even root
    assert "0 offers" in run("learn status shop.ao").stdout


def in_cp1252(arguments):
    with redirect_stdout(stream := io.TextIOWrapper(io.BytesIO(), encoding="cp1252")):
        main(arguments.split(), standalone_mode=False)
    return stream.buffer.getvalue()


def test_offers_are_utf_8_whatever_the_outputs_encoding():
    offers = in_cp1252("learn offer shop.ao c.csv")
    assert offers == "decision,item\n0,café\n0,抹茶\n".encode()
    Path("outcomes.csv").write_bytes(b"decision,chosen\n" + offers.splitlines(keepends=True)[-1])
    assert "Recorded 1 " in run("learn record shop.ao outcomes.csv").stdout


def test_a_label_that_the_output_cannot_encode_is_escaped():
    assert rb"\u62b9\u8336" in in_cp1252("solve c.csv")


def test_offers_that_cannot_be_printed_are_not_saved(shop):
    content, files = shop.read_bytes(), sorted(os.listdir())
    with open("/dev/full", "w") as full:
        for stream in (full, None):
            with redirect_stdout(stream), pytest.raises(click.ClickException, match="None was saved"):
                main(["learn", "offer", "shop.ao", "c.csv"], standalone_mode=False)
            assert (shop.read_bytes(), sorted(os.listdir())) == (content, files)
