"""A table is read right or refused."""

import csv
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from reference import ROOT

import assortopt as ao
from assortopt.fitting.design import Design
from assortopt.io.formats import read_table
from assortopt.learners.shop import Shop

INPUTS = ROOT / "tests/data/inputs"
FRAME = pd.DataFrame({"item": [1, 2, 3, 4], "revenue": [9.0, 8, 7, 6], "weight": 0.1})


@pytest.fixture
def save(tmp_path):
    def write(text, name="table.csv"):
        (path := tmp_path / name).write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def save_book(tmp_path):
    def write(*rows, state="visible"):
        book = openpyxl.Workbook()
        sheet = book.create_sheet("data")
        sheet.sheet_state = state
        for row in rows:
            sheet.append(row)
        book.save(path := tmp_path / "table.xlsx")
        return path

    return write


def column_of(save, *cells):
    return read_table(save("item\tx\n" + "".join(f"a\t{cell}\n" for cell in cells)), ["item", "x"])


def best(source, **options):
    return ao.solve(ao.read_catalog(source, **options)).labels


def coefficients(source, **options):
    return ao.fit(ao.read_log(source, **options), ["price"], item_effects=True).coefficients


@pytest.mark.parametrize("kind", ["int64", "uint8", "Int64", "float64", "object", "category", "int64[pyarrow]"])
def test_a_frame_keeps_its_ids(kind, save):
    frame = FRAME.astype({"item": kind})
    for rules in ([ao.Exclude([1])], save("exclude = [1]", "rules.toml")):
        assert frame.set_index("item").loc[best(frame, rules=rules), "revenue"].tolist() == [8, 7, 6]
    assert best(frame.assign(available=[1, 0, 1, 1])) == [1, 3, 4]


def test_any_id_joins_back_to_its_frame():
    for ids in (pd.date_range("2024-01-01", periods=4), [" a", "b ", "007", "7"], [(0, 1), (1, 0), 2, "x"]):
        assert best(FRAME.assign(item=ids)) == list(ids)


def test_an_integer_in_a_rule_is_an_id_or_an_error(save, save_book):
    assert best(save(FRAME.to_csv(index=False)), rules=[ao.Exclude([1])]) == ["2", "3", "4"]
    assert best(save_book(list(FRAME), *FRAME.values.tolist()), rules=[ao.Exclude([1])]) == [2, 3, 4]
    assert best(FRAME, rules=[ao.Exclude(["1"])]) == [2, 3, 4]
    for ids in (["001", "002", "003", "004"], [10, 20, 30, 40], ["1.0", "2.0", "3.0", "4.0"], ["a", "b", "c", 9]):
        with pytest.raises(ao.InputError, match="unknown item 1"):
            best(save(FRAME.assign(item=ids).to_csv(index=False)), rules=[ao.Exclude([1])])


@pytest.mark.parametrize(
    ("name", "revenue"), [("number_and_comma_text.xlsx", 4.5), ("hidden_sheet.xlsx", 4.5), ("wrapped_header.csv", 4.5)]
)
def test_awkward_catalogs(name, revenue):
    solution = ao.solve(ao.read_catalog(INPUTS / name))
    assert (solution.labels, solution.revenue) == (["cocoa"], revenue)


def test_typed_cells_ignore_the_decimal_mark_of_text(save_book):
    cells = [2.375, "1.250,5", True]
    for source in (save_book(["item", "x"], *enumerate(cells)), pd.DataFrame({"item": range(3), "x": cells})):
        assert read_table(source, ["x"]).numbers("x").tolist() == [2.375, 1250.5, 1]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("uncached_formula.xlsx", "row 3, column 'available': the formula has no saved result"),
        ("avail_all_blank.csv", "row 2, column 'available': the value is missing"),
        ("stray_quotes.csv", "row 2: a quote joins this row and those up to row 5"),
        ("err_header.xlsx", "column 4 has the spreadsheet error #REF!"),
    ],
)
def test_doubtful_catalogs(name, message):
    with pytest.raises(ao.InputError, match=message):
        ao.read_catalog(INPUTS / name)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,1,1\nb,1,1,\n", "row 3, column 'available': the value is missing"),
        ("a,1,1,1\n#N/A,1,1,1\n", "row 3, column 'item': the cell holds the spreadsheet error #N/A"),
        ("a,#DIV/0!,1,1\n", "row 2, column 'revenue': the cell holds the spreadsheet error"),
        ('a,1,1,"\nb,1,1,"\n', "row 2: a quote joins"),
        ('"a\nb",1,1,1\nc,x,1,1\n', "row 4, column 'revenue'"),
        ('a,2.375,"0,5",1\n', "2.375 could have decimals or thousands"),
        ("a,$3,1,1\nb,€3,1,1\n", "row 3, column 'revenue': €3 is in another currency"),
    ],
)
def test_doubtful_cells(save, rows, message):
    with pytest.raises(ao.InputError, match=message):
        ao.read_catalog(save("item,revenue,weight,available\n" + rows))


def test_quoted_cells_may_hold_separators_and_line_breaks(save):
    path = save('item,revenue,weight,note\n"a, b",1,1,"one, two\nthree"\n "c, d",2,1,\n12" pizza,3,1,\n')
    assert ao.read_catalog(path).labels == ("a, b", "c, d", '12" pizza')


def test_a_stray_quote_in_the_header_or_in_short_rows(save):
    with pytest.raises(ao.InputError, match="row 1: a quote joins this row and those up to row 2"):
        ao.read_catalog(save('item,revenue,weight,"size\na,1,1,12"\nb,1,1,9\n'))
    with pytest.raises(ao.InputError, match="row 2: a quote joins this row and those up to row 3"):
        ao.read_catalog(save('item,revenue,weight,note\n"a,1,1\nb 12",1,1\n'))


def test_a_table_must_be_on_one_visible_sheet(save_book):
    with pytest.raises(ao.InputError, match=r"sheets \['Jan', 'Feb'\]"):
        ao.read_log(INPUTS / "two_sheets.xlsx")
    with pytest.raises(ao.InputError, match="hidden sheet 'data'"):
        ao.read_catalog(save_book(list(FRAME), ["a", 1, 1], state="hidden"))


def test_a_formula_for_a_mark_needs_its_result(save_book, tmp_path):
    path = save_book(["visit", "item", "chosen"], [1, "a", "x"], [1, "b", '=""'])
    with pytest.raises(ao.InputError, match="row 3, column 'chosen': the formula has no saved result"):
        ao.read_log(path)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():  # as Excel saves a result that is empty text
            new.writestr(name, old.read(name).replace(b'<c r="C3">', b'<c r="C3" t="str">'))
    assert ao.read_log(tmp_path / "saved.xlsx").chosen.tolist() == [True, False]


@pytest.mark.parametrize(
    "form",
    [
        "₹{}",
        "{} ₽",
        "R$ {}",
        "USD {}",
        "{} eur",
        "Rs. {}",
        "{} zł",
        "{}円",
        "CHF{}",
        "R {}",
        "{} лв.",
        "KSh {}",
        "{} euros",
    ],
)
def test_a_currency_before_or_after(save, form):
    for cells, values in ((["3.99", "1,250.50"], [3.99, 1250.5]), (["3,5", "-4"], [3.5, -4]), (["3", "40"], [3, 40])):
        table = column_of(save, *map(form.format, cells))
        assert table.numbers("x").tolist() == values
    assert not column_of(save, form.format("3.55"), form.format("4")).is_text("x")


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "n/a"],
        ["-"] * 9 + ["1.5", "2"],
        ["3 kg", "500 g"],
        ["(3)", "(4)"],
        ["10%"],
        ["5k"],
        ["$1.25M"],
        ["5 k€"],
        ["1.25 million"],
        ["GEL 3.99", "GEL 4", "n/a"],
    ],
)
def test_nearly_numbers_are_neither_categories_nor_numbers(save, cells):
    table = column_of(save, *cells)
    assert not table.is_text("x")
    with pytest.raises(ao.InputError, match="is not a finite number"):
        table.numbers("x")


@pytest.mark.parametrize("cells", [["A1", "B2"], ["SKU 12", "TOP 10"], ["Alder", "Birch", "7up"]])
def test_names_with_digits_are_categories(save, cells):
    assert column_of(save, *cells).is_text("x")


@pytest.mark.parametrize(
    ("name", "options", "price"),
    [
        ("base.csv", {}, -0.7581),
        ("log.xlsm", {}, -0.7581),
        ("panel_task_restarts.csv", {"visit": ["resp", "visit"]}, -0.7581),
        ("currency_rupee.csv", {}, -0.6956),
        ("avail.csv", {}, -0.6005),
        ("avail_blank.csv", {}, -0.6005),
    ],
)
def test_awkward_logs(name, options, price):
    assert coefficients(INPUTS / name, **options)["price"] == pytest.approx(price, abs=5e-5)
    assert ao.read_log(INPUTS / name, **options).other_columns() == ["price"]


def test_unavailable_rows_were_not_shown(save):
    assert coefficients(INPUTS / "avail.csv")["item[bean]"] == pytest.approx(1.5444, abs=5e-5)
    rows = "visit,item,chosen,available\n1,a,0,1\n1,b,1,1\n1,c,"
    assert ao.read_log(save(rows + ",0\n")).table.text("item").tolist() == ["a", "b"]
    with pytest.raises(ao.InputError, match="row 4, column 'chosen': the item is chosen, but not available"):
        ao.read_log(save(rows + "1,0\n"))
    with pytest.raises(ao.InputError, match="row 4, column 'available': the value is missing"):
        ao.read_log(save(rows + "0,\n"))


@pytest.mark.parametrize("other", ["CAFÉ", "cafe\u0301", "café."])
def test_an_item_has_one_spelling(save, other):
    rows = f"visit,item,chosen\n1,café,1\n2,{other},0\n"
    with pytest.raises(ao.InputError, match=r"row 3, column 'item'.* looks like"):
        ao.read_log(save(rows))
    assert ao.read_log(save(rows + "2,café,1\n")).table.codes("item")[1] == ["café", other]
    assert column_of(save, "café", other).categories("x").tolist() == ["café", "café"]


def test_the_outside_option_may_be_a_number(save):
    frame = pd.DataFrame({"visit": [1, 1, 2, 2], "item": [0, 5, 0, 5], "chosen": [1, 0, 0, 1]})
    for source in (frame, frame.astype(float), save(frame.to_csv(index=False))):
        log = ao.read_log(source, no_purchase=0)
        assert (log.bought.tolist(), log.table.codes("item")[1]) == ([False, True], ["5"])


def test_a_wide_log_is_told_how_to_reshape():
    with pytest.raises(ao.InputError, match="reshape it") as caught:
        ao.read_log(INPUTS / "wide.csv")
    names = {"pandas": pd, "wide": pd.read_csv(INPUTS / "wide.csv")}
    exec(str(caught.value).split("reshape it: ")[1].replace(", and then ", "\n"), names)
    assert coefficients(names["long"])["price"] == pytest.approx(-0.7581, abs=5e-5)


def test_versions_are_distinct_categories(save):
    model = ao.fit(ao.read_log(INPUTS / "codes.csv"), ["price"], categorical=["ver"], item_effects=False)
    assert model.design.factors[0].levels == ["1.1", "1.10", "2.0"]
    catalog = save("item,revenue,weight,ver\na,9,.1,1.1\nb,8,.1,1.10\nc,7,.1,2.50\n")
    for rule, labels in [
        ("count = 1\nper = 'ver'", ["a", "b", "c"]),
        ("count = 0\nwhere = {ver = '1.10'}", ["a", "c"]),
        ("count = 0\nwhere = {ver = 2.5}", ["a", "b"]),
    ]:
        assert best(catalog, rules=save("[at_most]\n" + rule, "rules.toml")) == labels


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("[at_most]\ncount = 0\nwhere = {item = 1.10}", "could be any of"),
        ("exclude = [1.10]", "in quotes"),
        ("include = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("include = [{" + "a." * 3000 + "a = 1}]", "nested too deeply|has no item"),  # Python 3.13 goes that deep
    ],
    ids=["category", "item", "lists", "tables"],
)
def test_doubtful_rules(save, rules, message):
    with pytest.raises(ao.InputError, match=message):
        ao.read_catalog(save("item,revenue,weight\n1.1,1,1\n1.10,1,1\n"), rules=save(rules, "rules.toml"))


@pytest.mark.parametrize("end", ["2", "2\n", "2,", '2,"', "2,tea"])
def test_a_cut_off_outcomes_file_records_nothing(save, end):
    shop = Shop(ao.UCBMNL(1, 2), Design([], []))
    shop.offer(save("item,revenue\ntea,1\ntea-large,1\n"), 3)
    with pytest.raises(ao.InputError, match=r"row 4.*(cut off|never closed)"):
        shop.record(save("decision,chosen\n0,tea\n1,\n" + end))
    assert shop.record(save("decision,chosen\n0,tea\n1,\n2,tea-large")) == (3, 0, [])


@pytest.mark.parametrize(
    "text",
    [
        "item|revenue|weight|stores\na|2.375|1|1,2\nb|4|2|3\n",
        "item\trevenue\tweight\tstores\na\t2.375\t1\t1,2\nb\t4\t2\t3\n",
        "item;revenue;weight\n1.1;2,375;1\n1.2;4;2\n",
        'item,revenue,weight\na,2.375,1\nb,"4,5",2\n',
        "item,revenue,weight\na,Rp 15.000,0.5\nb,Rp 500,2\n",
        "item,revenue,weight\na,€1.200,1\nb,€950,2\n",
        "item;revenue;weight\na;$1,200;0,5\n",
    ],
)
def test_a_doubtful_mark_is_refused(save, text):
    with pytest.raises(ao.InputError, match=r"row 2, column 'revenue'.* could have decimals or thousands"):
        ao.read_catalog(save(text))


@pytest.mark.parametrize(
    ("row", "revenue"), [("1.1;2,375;0,5", 2.375), ("a;€1.200;0,5", 1200), ("a;Rp 1.500.000;1", 1.5e6), ("a;R19;1", 19)]
)
def test_a_settled_amount_is_read(save, row, revenue):
    assert ao.read_catalog(save(f"item;revenue;weight\n{row}\n")).revenues.tolist() == [revenue]


@pytest.mark.parametrize("form", ["Ksh {}", "R{}", "sku {}", "{} Tk", "v1.{}"])
def test_an_amount_or_a_code(form):
    levels = [form.format(1), form.format(10)]
    frame = pd.DataFrame({"visit": [1, 1, 2, 2], "item": list("abab"), "chosen": [1, 0, 0, 1], "x": levels * 2})
    with pytest.raises(ao.InputError, match="bare numbers, or name the column in categorical="):
        ao.fit(ao.read_log(frame))
    assert sorted(ao.fit(ao.read_log(frame), categorical=["x"]).design.factors[0].levels) == sorted(levels)


def test_a_split_value_may_push_out_a_blank(save):
    with pytest.raises(ao.InputError, match="row 2: more cells"):
        ao.read_catalog(save("item,revenue,weight,note\na,1,200,0.5,\nb,900,0.2,\n"))


def test_dates_have_the_text_that_saved_models_hold():
    frame = pd.DataFrame({"item": pd.date_range("2020-01-01", periods=2)})
    assert read_table(frame, ["item"]).codes("item")[1] == ["2020-01-01", "2020-01-02"]


@pytest.mark.parametrize("label", ["no purchase", "None", "no_purchase", "outside"])
def test_rows_for_buying_nothing_must_be_named(label):
    frame = pd.DataFrame({"visit": [1, 1, 2, 2], "item": ["a", label] * 2, "chosen": [1, 0, 0, 1], "price": [2, 0] * 2})
    with pytest.raises(ao.InputError, match=f"pass no_purchase='{label}'"):
        ao.read_log(frame)
    assert ao.read_log(frame, no_purchase=label).bought.tolist() == [True, False]
    assert ao.read_log(frame, no_purchase="").bought.all()
    assert ao.read_log(frame.assign(item=["inside", "outside"] * 2, price=[2, 3] * 2)).bought.all()


def test_outcomes_may_have_ids_as_floats(save):
    shop = Shop(ao.UCBMNL(3, 3), Design([], []))
    shop.offer(save("item,revenue\n1002,1\n7,1\n007,1\n"), 3)
    path = save(pd.DataFrame({"decision": [0, 1], "chosen": [1002, None]}).to_csv())
    assert (shop.record(path), shop.record(path)) == ((2, 0, []), (0, 2, []))
    assert shop.record(save("decision,chosen\n0,1002\n")) == (0, 1, [])
    with pytest.raises(ao.InputError, match=r"not '7\.0'"):
        shop.record(save("decision,chosen\n2,7.0\n"))


def test_outcomes_name_numbered_items():
    shop = Shop(ao.UCBMNL(1, 4), Design([], []))
    shop.offer(FRAME.assign(revenue=1), 2)
    assert shop.record(pd.DataFrame({"decision": [0, 1], "chosen": [1, None]})) == (2, 0, [])


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas copies on write from version 3")
def test_a_frame_of_numbers_is_not_copied():
    assert np.shares_memory(read_table(FRAME, ["item"]).numbers("revenue"), FRAME["revenue"].to_numpy())


def test_a_later_change_to_the_frame_leaves_the_table_alone():
    frame = FRAME.copy()
    table = read_table(frame, ["item"])
    frame.loc[0, "revenue"] = 0.0
    assert table.numbers("revenue").tolist() == [9, 8, 7, 6]


def test_text_files_are_read_without_pandas(save):
    ragged = save('item;revenue;weight;note\n"a";1,5 €;1\n')
    script = f"""
import sys, assortopt as ao
ao.read_catalog("examples/catalog.csv", rules="examples/rules.toml"), ao.read_catalog({str(ragged)!r})
sys.exit("pandas" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_file_of_many_blocks_keeps_its_rows_in_order_and_names_a_late_fault(quoting, tmp_path):
    rng, size = np.random.default_rng(0), 90_000
    catalog = pd.DataFrame(
        {"item": rng.permutation(size), "revenue": rng.uniform(1, 9, size), "weight": rng.random(size)}
    )
    catalog.to_csv(path := tmp_path / "catalog.csv", index=False, quoting=quoting)
    problem = ao.read_catalog(path)
    assert problem.labels == tuple(map(str, catalog["item"]))
    np.testing.assert_array_equal([problem.revenues, problem.weights], catalog[["revenue", "weight"]].T)
    catalog.assign(weight=[*catalog["weight"][:-1], "lots"]).to_csv(path, index=False, quoting=quoting)
    with pytest.raises(ao.InputError, match="row 90001, column 'weight'"):
        ao.read_catalog(path)
