"""Catalog files as people save them, and `assortopt solve`."""

import gzip
import json

import pandas as pd
import pytest
from click.testing import CliRunner
from reference import outside_data

import assortopt as ao
from assortopt.cli import main

CLEAN = "item,revenue,weight\n007,1250.5,0.25\nNA,8,1.5\n"


def assert_clean(source):
    problem = ao.read_catalog(source)
    assert problem.labels == ("007", "NA")
    assert (problem.revenues.tolist(), problem.weights.tolist()) == ([1250.5, 8], [0.25, 1.5])


@pytest.fixture
def save(tmp_path):
    def write(content):
        (path := tmp_path / "catalog.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("5\n", "5,\n"),
        CLEAN + "Total,1258.5,1.75\n",
        'Revenue by item, "draft\n\n' + CLEAN.replace("\nNA", "\n,,\n \nNA") + "\n\n",
        " Item ;REVENUE;Weight\n007;1.250,5;0,25\nNA;8;1,5\n",
        ',item,revenue,weight\n0,"007","$1,250.50",2.5e-1\n1,NA,$8,1.5\n',
    ],
)
def test_text_variants_read_the_same(save, text):
    assert_clean(save(text))


def test_other_formats_read_the_same(tmp_path):
    frame = pd.DataFrame({"Item": ["007", "NA"], "revenue": [1250.5, 8], "weight": [0.25, 1.5]})
    frame.set_index("Item").to_parquet(tmp_path / "c.parquet")
    with pd.ExcelWriter(tmp_path / "c.xlsx") as book:
        pd.DataFrame({"notes": ["see the next sheet"]}).to_excel(book, sheet_name="cover")
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    (tmp_path / "c.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for source in [frame, *tmp_path.iterdir()]:
        assert_clean(source)


def test_only_a_row_of_totals_is_left_out(save):
    rows = "item,revenue,weight\na,10,.33\nb,20,.33\n"
    assert ao.read_catalog(save(rows + "Total,30,.67")).n_items == 2
    assert ao.read_catalog(save(rows + "Total,7,.2")).n_items == 3
    assert ao.read_catalog(save(rows + "Summer bundle,30,.66")).n_items == 3


def test_another_column_settles_the_decimal_mark(save):
    assert ao.read_catalog(save("item;revenue;weight\na;1.250;0,5\n")).revenues.tolist() == [1250]
    assert ao.read_catalog(save("item;revenue;weight\na;1.250;0.5\n")).revenues.tolist() == [1.25]
    assert ao.read_catalog(save("item\trevenue\tweight\na\t1.250\t0,5\n")).revenues.tolist() == [1250]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,weight\na,1\n", "no column 'revenue'"),
        ("item,revenue\na,1\n", "'weight' and 'utility'"),
        ("item,revenue,Revenue,weight\na,1,2,3\n", "2 columns named 'revenue'"),
        (CLEAN + "\n007,1,1\n", "row 5, column 'item': duplicate label '007', first seen in row 2"),
        ("title\n" + CLEAN + "c,abc,1\n", "row 5, column 'revenue': 'abc' is not a finite number"),
        (CLEAN + "c,1,NaN\n", "row 4, column 'weight': 'NaN'"),
        (CLEAN + "c,1,-2\n", "row 4, column 'weight': -2 is negative"),
        (CLEAN + "c,1\n", "row 4, column 'weight': the value is missing"),
        (CLEAN + "c,1,5,2\n", "row 4: more cells"),
        ("item;revenue;weight\na;1,250;2\n", "1,250 could have decimals or thousands"),
        (CLEAN + "".join(f"{n},1,1\n" for n in range(148)) + "c,1,5,2\n", "row 152: more cells"),
        (CLEAN + '"c,1,1\n', "row 4: a quote is never closed"),
        (CLEAN + "Total,629,1.75\n", "row 4, column 'item': this looks like a row of totals"),
        ("item,revenue,weight\n", "no rows"),
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_a_short_message(save, content, message):
    result = CliRunner().invoke(main, ["solve", save(content)], catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_the_table_shows_labels_as_typed(save):
    output = CliRunner().invoke(main, ["solve", save("item,revenue,weight\n007,6,1\nNA,4,2\n")]).stdout
    rows = [line.split() for line in output.splitlines()[2:5]]
    assert rows == [["007", "25.00%", "42.9%"], ["NA", "50.00%", "57.1%"], ["(no", "purchase)", "25.00%"]]


@pytest.mark.parametrize("oracle", ["auto", "staircase", "lp", "mip --backend cvxpy"])
def test_the_grocery_catalog(oracle):
    path = str(outside_data("grocery_catalog.csv"))
    result = CliRunner().invoke(main, ["solve", path, "--max-items", "8", "--json", "--oracle", *oracle.split()])
    answer = json.loads(result.stdout)
    assert answer["items"] == [f"sku-{number:02}" for number in (0, 2, 3, 8, 9, 11, 13, 14)]
    assert (round(answer["revenue"], 6), round(answer["bound"], 6), answer["status"]) == (
        0.233473,
        0.233473,
        "optimal",
    )
