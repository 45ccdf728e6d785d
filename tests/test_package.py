"""What importing the package costs, and how its kernels are cached."""

import os
import subprocess
import sys

from reference import ROOT

import assortopt as ao


def python(code, cwd=ROOT, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"} | environment
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=True).stdout


def test_every_public_name_loads_and_is_documented():
    assert [name for name in ao.__all__ if not getattr(ao, name).__doc__] == []


def test_solving_loads_no_heavy_library():
    code = "import sys, assortopt as ao; ao.solve(ao.Problem([1], weights=[1])); ao.LP('pulp'); print(*sys.modules)"
    assert not {"cvxpy", "pulp", "pandas", "matplotlib", "highspy"} & set(python(code).split())


def test_the_command_line_starts_without_numpy():
    assert "numpy" not in python("import sys, assortopt.cli; print(*sys.modules)").split()


def test_a_cached_kernel_is_reused_until_its_callee_changes(tmp_path):
    header = "from oracles.compiled import kernel\n"
    (tmp_path / "caller.py").write_text(header + "from callee import f\n@kernel\ndef g(): return f()")
    outputs = []
    for value in (1, 1, 2):
        (tmp_path / "callee.py").write_text(header + f"@kernel\ndef f(): return {value}")
        outputs.append(python("from caller import g; print(g(), len(g.stats.cache_hits))", tmp_path).split())
    assert outputs == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "lone.py").write_text("from oracles.compiled import kernel\n@kernel\ndef f(): return 7")
    (blocked := tmp_path / "__pycache__").touch()  # a file where each folder would go stops even root
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert python("from lone import f; print(f(), f.stats.cache_path)", tmp_path, **places).split() == [
        "7",
        "None",
    ]
