from pathlib import Path

import pytest
import spacy

PROBES = ["Where is my order?", "I cannot log in", "Charged twice"]


def test_model_equals_one_trained_in_python(hdspace, write, ticket_rows):
    rows = [[f"t{index}", *row, 1 + index % 3] for index, row in enumerate(ticket_rows)]
    write("a.csv", [["key", "text", "label", "w"], *rows])
    options = "--id-column key --weight-column w --reject 0.1 --class-balance 0.1 --json"
    (report,) = hdspace("train", "a.csv", "-o", "m", *options.split()).parse_records()
    ids, texts, labels, weights = zip(*rows)
    expected_nlp = spacy.blank("en")
    expected_nlp.add_pipe("hdspace")
    expected = expected_nlp.add_pipe("hdspace_textcat", config={"class_balance": 0.1})
    expected.learn(texts, labels, ids=ids, weights=weights)
    nlp = spacy.load("m")
    for text in PROBES:
        assert nlp(text).cats == pytest.approx(expected_nlp(text).cats, abs=1e-4)
    assert nlp.get_pipe("hdspace_textcat").example_labels == dict(zip(ids, labels))
    assert nlp.get_pipe("hdspace_textcat").reject == 0.1
    assert nlp.config["components"]["hdspace_textcat"]["class_balance"] == 0.1
    assert report["cross_validated"]
    assert report["accuracy"] == expected.evaluate().accuracy


def test_default_ids_are_file_name_and_row_number(model, ticket_rows, load_classifier):
    expected = {f"tickets.csv:{number}": row[1] for number, row in enumerate(ticket_rows, 2)}
    assert load_classifier(model).example_labels == expected


def test_group_column_prevents_author_leakage(hdspace, write):
    authors = ["anna", "boris", "chen", "dora", "emil", "fritz", "gus", "hilda", "ivo", "jo"]
    topics = ["about rain", "on old trains", "of green tea", "some poems", "to a friend", "maps"]
    rows = [
        [f"{author} {author} wrote {topic}", "ab"[index % 2], author]
        for index, author in enumerate(authors)
        for topic in topics
    ]
    write("a.csv", [["text", "label", "author"], *rows])
    command = ["train", "a.csv", "-o", "m", "--json"]
    assert hdspace(*command).parse_records()[0]["accuracy"] > 0.95
    assert hdspace(*command, "--group-column", "author").parse_records()[0]["accuracy"] < 0.75


def test_near_duplicates_do_not_inflate_accuracy(hdspace, cases, tickets):
    (expected,) = hdspace("train", tickets, "-o", "m", "--json").parse_records()
    path = cases / "near_duplicates_inflate_accuracy.csv"
    (actual,) = hdspace("train", path, "-o", "m", "--json").parse_records()
    assert actual["accuracy"] == pytest.approx(expected["accuracy"], abs=0.06)


@pytest.mark.parametrize(
    "options",
    [[], ["--context", "channel"], ["--context", "channel", "--model", "en_core_web_sm"]],
    ids=["texts", "context", "parser"],
)
def test_saved_files_contain_no_rare_word(hdspace, write, ticket_rows, options, request):
    if "--model" in options:
        request.getfixturevalue("load_english")
    header = ["text", "label", "channel"]
    rows = [[*row, "mail"] for row in ticket_rows[:20]]
    secrets = [["Zebulonix lost it", "bug", "quagmirth"], ["Xanthopop sings", "other", ""]]
    write("a.csv", [header, *rows, *secrets])
    write("test.csv", [header, ["Wombatrix is late", "bug", "mail"]])
    report_options = ["--test", "test.csv", "--html", "r.html", "--none-label", "other"]
    hdspace("train", "a.csv", "-o", "m", *options, *report_options)
    saved = b"".join(path.read_bytes() for path in Path("m").rglob("*") if path.is_file()).lower()
    assert b"billing" in saved
    for word in (b"zebulonix", b"quagmirth", b"xanthopop", b"wombatrix"):
        assert word not in saved


def test_context_schema_is_stored_with_the_model(hdspace, write):
    rows = [["please help", "small", f"{number},5"] for number in range(1, 9)]
    rows += [["please help", "large", f"{number}.000"] for number in range(1, 9)]
    write("a.csv", [["Frage", "Art", "Summe"], *rows])
    options = "--text-column frage --label-column art --context summe:decimal-comma"
    hdspace("train", "a.csv", "-o", "m", *options.split())
    write("new.csv", "SUMME;Frage;Art\n4.200;please help;large\n4,2;please help;small\n4 kg;x;\n")
    result = hdspace("predict", "m", "new.csv", "--reject", 0)
    assert [row["hd_label"] for row in result.parse_rows(";")] == ["large", "small", ""]
    assert "Row 4" in result.err
    assert "'4 kg'" not in hdspace("evaluate", "m", "new.csv").err
    result = hdspace("explain", "m", "please help", "--set", "summe=4.200", "--json")
    (explanation,) = result.parse_records()
    assert explanation["label"] == "large"
    assert explanation["whole"]["margin"] > 0
    write("incomplete.csv", "Frage,Art\nhello,small\n")
    assert "no column 'summe'" in hdspace("predict", "m", "incomplete.csv", code=1).err
    assert "no column 'summe'" in hdspace("evaluate", "m", "incomplete.csv", code=1).err
    assert "--set" in hdspace("explain", "m", "hello", code=1).err


def test_text_columns_are_stored_with_the_model(hdspace, write, cases):
    options = "-o m --text-column subject --text-column body --no-evaluate"
    hdspace("train", cases / "subject_and_body.csv", *options.split())
    write("new.csv", "body,subject\n,Password reset\nMoney back,\n")
    rows = hdspace("predict", "m", "new.csv", "--reject", 0).parse_rows()
    assert [row["hd_label"] for row in rows] == ["login", "refund"]
    (row,) = hdspace("predict", "m", stdin="Money back\n").parse_rows("\t")
    assert row["hd_label"] == "refund"
    assert (
        "no column 'subject'" in hdspace("predict", "m", write("b.csv", "body\nhi\n"), code=1).err
    )


def test_multi_label_predictions_use_the_separator(hdspace, write):
    fruits = ["apple", "pear", "plum"]
    rows = [
        [f"{verb} {' and '.join(dict.fromkeys([first, second]))}", f"{first}|{second}"]
        for first in fruits
        for second in fruits
        for verb in ("buy", "eat", "peel", "sell")
    ]
    write("a.csv", [["text", "labels"], *rows])
    hdspace("train", "a.csv", "-o", "m", "--label-separator", "|", "--html", "r.html")
    text = "eat plum and apple\n"
    assert hdspace("predict", "m", stdin=text).parse_rows("\t")[0]["hd_label"] == "apple|plum"
    (record,) = hdspace("predict", "m", "--to", "jsonl", stdin=text).parse_records()
    assert record["hd_label"] == ["apple", "plum"]
    assert record["hd_runner_up"] == "pear"


def test_none_rows_are_learned_and_scored(hdspace, write, ticket_rows, load_classifier):
    write("a.csv", [["text", "label"], *ticket_rows, ["Nice weather today", "other"]])
    test_rows = [
        ["Where is my order", "delivery"],
        ["qwzx vbnm", "other"],
        ["My password", "other"],
    ]
    write("test.csv", [["text", "label"], *test_rows])
    command = "train a.csv -o m --none-label other --test test.csv --json"
    (report,) = hdspace(*command.split()).parse_records()
    assert report["none"] == {"rows": 2, "rejected": 1}
    assert report["accuracy"] == pytest.approx(2 / 3)
    assert load_classifier("m").example_labels["a.csv:122"] is None


@pytest.mark.parametrize("form", ["none-label", "cats"])
def test_single_label_with_negatives_is_a_binary_task(hdspace, write, ticket_rows, form):
    if form == "cats":
        records = [{"text": text, "cats": {"login": int(x == "login")}} for text, x in ticket_rows]
    else:
        records = [{"text": text, "label": x if x == "login" else "no"} for text, x in ticket_rows]
    write("a.jsonl", records)
    (report,) = hdspace(
        "train", "a.jsonl", "-o", "m", "--none-label", "no", "--json"
    ).parse_records()
    assert len(report["rows"]) == len(ticket_rows)
    assert report["accuracy"] > 0.85
    texts = "I forgot my password\nWhere is my parcel?\n"
    positive, negative = hdspace("predict", "m", "--probabilities", stdin=texts).parse_rows("\t")
    assert (positive["hd_label"], negative["hd_label"]) == ("login", "")
    assert float(positive["hd_probability_login"]) > 0.5 > float(negative["hd_probability_login"])
    assert float(negative["hd_confidence"]) > 0.5
    assert negative["hd_review"] == ""


def test_predict_only_model_predicts_alike_without_examples(hdspace, model, tickets):
    hdspace("train", tickets, "-o", "small", "--predict-only", "--no-evaluate")
    texts = "\n".join(PROBES)
    assert (
        hdspace("predict", "small", stdin=texts).out == hdspace("predict", model, stdin=texts).out
    )
    assert len(hdspace("predict", "small", tickets).parse_rows()) == 120
    assert "examples" in hdspace("audit", "small", code=1).err
    assert "--predict-only" in hdspace("learn", "small", tickets, code=1).err


def test_one_row_trains_without_evaluation(hdspace, write, load_classifier):
    result = hdspace("train", write("a.csv", "text,label\nhello,a\n"), "-o", "m")
    assert "Could not cross-validate" in result.err
    assert load_classifier("m").labels == ("a",)


@pytest.mark.parametrize(
    "options, message",
    [
        ("-o mine", "not a saved pipeline"),
        ("-o mine/notes.txt", "not a saved pipeline"),
        ("-o mine/notes.txt/m", "not a writable directory"),
        ("-o m --html mine/notes.txt", "not a report"),
        ("-o m --html m/r.html", "is inside"),
        ("-o m --lang zz", "no language"),
        ("-o m --model missing", "spacy download"),
        ("-o m", "absent.csv: No such file"),
    ],
)
def test_options_are_checked_before_the_file_is_read(hdspace, write, tmp_path, options, message):
    notes = write("mine/notes.txt", "keep")
    assert message in hdspace("train", "absent.csv", *options.split(), code=1).err
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "notes.txt"]
    assert notes.read_text() == "keep"


@pytest.mark.parametrize(
    "row, message",
    [("hi,b,1,1", "a.csv:2 and b.csv:2 have the same id"), ("hi,b,2,0", "'w' is '0'")],
)
def test_invalid_ids_and_weights_stop_training(hdspace, write, row, message):
    write("a.csv", "text,label,id,w\nhello,a,1,\n")
    write("b.csv", f"text,label,id,w\n{row}\n")
    command = "train a.csv b.csv -o m --id-column id --weight-column w"
    assert message in hdspace(*command.split(), code=1).err
