"""What importing the package costs, and how its kernels are cached."""

import json
import os
import subprocess
import sys

import kernel_tour
import pytest
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
from assortopt.cli import main

LONE = "from oracles.compiled import kernel\n@kernel\ndef f(x): return 1234.5 * x"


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
        outputs.append(python("import caller; print(caller.g(), len(caller.g.stats.cache_hits))", tmp_path).split())
    assert outputs == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "lone.py").write_text("from oracles.compiled import kernel\n@kernel\ndef f(): return 7")
    (blocked := tmp_path / "__pycache__").touch()  # a file where each folder would go stops even root
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert python("import lone; print(lone.f(), lone.f.stats.cache_path)", tmp_path, **places).split() == [
        "7",
        "None",
    ]


def test_a_damaged_cache_costs_one_recompile(tmp_path):
    code = """if True:
        import importlib, pathlib, struct, lone

        def swap_constant(content):
            return content.replace(struct.pack("d", 1234.5), struct.pack("d", 4321.5))

        lone.f(1.0)
        for suffix, damage in [
            ("nbi", lambda content: b""), ("nbi", lambda content: content[:40]), ("nbc", lambda content: b""),
            ("nbc", lambda content: b"junk"), ("nbc", swap_constant),
        ]:
            (file,) = pathlib.Path("cache").rglob(f"*.{suffix}")
            file.write_bytes(damage(file.read_bytes()))
            for _ in range(2):
                f = importlib.reload(lone).f
                print(f(1.0), len(f.stats.cache_hits))"""
    (tmp_path / "lone.py").write_text(LONE)
    assert python(code, tmp_path, NUMBA_CACHE_DIR="cache").splitlines() == ["1234.5 0", "1234.5 1"] * 5


def test_kernels_run_when_the_disk_is_full(tmp_path):
    (tmp_path / "lone.py").write_text(LONE)
    code = "import resource, lone; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); print(lone.f(1.0))"
    assert python(code, tmp_path) == "1234.5\n"


def test_kernels_give_the_same_answers_as_plain_python():
    code = "import json, kernel_tour; print(json.dumps(kernel_tour.answers()))"
    plain = json.loads(python(code, ROOT / "tests", NUMBA_DISABLE_JIT="1", PYTHONWARNINGS="error::RuntimeWarning"))
    assert plain == pytest.approx(kernel_tour.answers(), rel=1e-7)


@pytest.mark.parametrize("file", ["oracles.py", "oracles/__init__.py"])
def test_your_own_module_named_oracles_is_named_as_the_cause(file, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    with pytest.raises(subprocess.CalledProcessError) as caught:
        python("import assortopt", tmp_path)
    assert f"{tmp_path / file.split('/')[0]} hides assortopt's own package" in caught.value.stderr


def test_the_command_line_says_when_your_module_is_hidden(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "oracles.py").write_text("def mine(problem): return problem.solution([])")
    result = CliRunner().invoke(main, "benchmark easy --size 5 --oracle oracles:mine", catch_exceptions=False)
    assert f"the installed module 'oracles' hides {tmp_path / 'oracles.py'}" in result.stderr


@pytest.mark.parametrize("options", [["-k", "5"], ["--rules", "examples/rules.toml", "--rule-costs"]])
def test_a_small_job_on_the_command_line_needs_neither_numba_nor_pandas(options, monkeypatch):
    arguments = ["solve", "examples/catalog.csv", *options]
    code = f"import sys; from assortopt.cli import main; main({arguments}, standalone_mode=False); print(*sys.modules)"
    *output, modules = python(code).splitlines()
    assert not {"numba", "pandas"} & set(modules.split())
    monkeypatch.chdir(ROOT)
    assert output == CliRunner().invoke(main, arguments).stdout.splitlines()


def test_a_large_catalog_under_a_size_limit_needs_no_numba_and_gets_the_same_optimum():
    code = """if True:
        import sys, numpy as np, assortopt as ao, oracles.compiled
        {}
        rng = np.random.default_rng(0)
        revenues, utilities = rng.uniform(-1, 9, 200_000), rng.normal(size=200_000)
        cases = [(revenues, utilities), (revenues.round(), utilities.round() - 9), (revenues, 30 * utilities)]
        for prices, logs in [*cases, (-np.abs(revenues), utilities)]:
            for limit in (0, 1, 30, None):
                best = ao.solve(ao.Problem(prices, model=ao.MNL(utilities=logs), max_items=limit))
                is_unique = logs.max() < 100  # beside a huge weight, the other items count for nothing
                print(best.status, f"{{best.revenue:.9g}}", is_unique and (len(best.items), best.items.sum()))
        print("numba" in sys.modules)"""
    *plain, plain_has_numba = python(code.format("oracles.compiled.start_uncompiled()")).splitlines()
    *compiled, has_numba = python(code.format("")).splitlines()
    assert (plain, plain_has_numba, has_numba) == (compiled, "False", "True")


def test_a_job_that_outgrows_plain_python_is_compiled_on_the_way():
    code = """if True:
        import sys, numpy as np, assortopt as ao, oracles.compiled
        oracles.compiled.start_uncompiled()
        for size in (10, 10**6, 10):
            ones = np.ones(size)
            print(ao.solve(ao.Problem(ones, weights=ones, slots=[1])).revenue, "numba" in sys.modules)"""
    assert python(code).split() == ["0.5", "False", "0.5", "True", "0.5", "True"]


def test_warm_up_reaches_every_kernel_that_python_calls():
    code = """if True:
        import assortopt as ao, oracles.compiled as compiled
        from assortopt.cli import main
        [getattr(ao, name) for name in ao.__all__]
        main(["warm-up"], standalone_mode=False)
        print(*(each.__name__ for each in compiled._compiler.kernels if not each.compiled.signatures))"""
    only_called_by_kernels = {
        "new_simplex",
        "add_greedy",
        "greedy_totals",
        "_optimise",
        "box_lp",
        "project",
        "cholesky",
    }  # a cached caller holds their code
    assert set(python(code).splitlines()[-1].split()) <= only_called_by_kernels
