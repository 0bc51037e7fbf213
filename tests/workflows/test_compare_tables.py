"""Other tools' predictions, as people save them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import otsuseg
from otsuseg.errors import OtsusegError
from otsuseg.files import read_table, write_text

CLASSES = ("Parasitized", "Uninfected")
_RNG = np.random.default_rng(0)
CELLS = [
    {
        "file": f"{CLASSES[n % 2]}/{n}.png",
        "name": f"{n}.png",
        "patient": f"p{n // 6}",
        "fold": n // 24,
        "label": CLASSES[n % 2],
        "predicted": CLASSES[p < 0.5],
        "y": 1 - n % 2,
        "y_hat": int(p >= 0.5),
        "keras": n % 2,
        "keras_hat": int(p < 0.5),
        "p": p,
        "q": round(1 - p, 3),
        "top": max(p, round(1 - p, 3)),
        "comma": str(p).replace(".", ","),
        "true": n % 2 == 0,
        "logit": round(np.log(p / (1 - p)), 2),
    }
    for n in range(48)
    for p in [round(float(_RNG.beta(*((4, 2), (2, 4))[n % 2])), 3)]
]
PLAIN = (
    "file,label,predicted,group,fold,p_Parasitized",
    "{file},{label},{predicted},{patient},{fold},{p}",
)


@pytest.fixture(autouse=True)
def reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table("ours/predictions.csv", *PLAIN)


def table(name, header, row, cells=CELLS):
    write_text(Path(name), "\n".join([header, *(row.format(**cell) for cell in reversed(cells))]))
    return name


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("file,label,p_Parasitized,p_Uninfected", "{file},{label},{p},{q}"),
        (",filename,y_true,y_pred,y_prob", "0,/content/test/{file},{y},{y_hat},{p}"),
        (",filename,y_true,y_pred,y_prob", "0,{name},{keras},{keras_hat},{q}"),
        ("Filename,Actual,Predicted,Confidence", "C:\\cells\\{name},{label},{predicted},{top}"),
        ("image,true_label,pred_label,score", "{name},{label},{predicted},{q}"),
        ("file,label,pred,confidence_score", "{name},{label},{predicted},{top}"),
        ("file,label,pred,model_score", "{name},{label},{predicted},{p}"),
        ("path,label,prediction", "{file},{keras},[{q}]"),
        ("id,target,prob_0,prob_1", "{name},{y}.0,{q},{p}"),
        ("image_id,class,Parasitized,Uninfected", "{name},{label},{p},{q}"),
        ("file,gt,pred,probability", "{name},tensor({y}),tensor({y_hat}),tensor({p})"),
        ("\ufeffFile;Label;P(infected)", "{name};{label};{comma}"),
        ("file\ttruth\tinfected_probability", "{name}\t{true}\t{p:.1%}"),
        ("file,label,p_Parasitized,p_Uninfected,status", "{file},{predicted},{p},{q},ok"),
        ("file,label,confidence", "{name},{predicted},{top}"),
        ("file,predicted class,confidence", "{name},{predicted},{top}"),
    ],
)
def test_the_same_answers_give_the_same_figures_however_they_are_saved(header, row):
    comparison = otsuseg.compare([table("theirs.csv", header, row), "ours"])
    ours, theirs = comparison.runs["ours"], comparison.runs["theirs"]
    assert ours["accuracy"] == np.mean([cell["label"] == cell["predicted"] for cell in CELLS]) < 1
    for key in ("accuracy", "sensitivity", "roc_auc", "log_loss"):
        assert theirs[key] == pytest.approx(ours[key])
        assert theirs["intervals"][key] == pytest.approx(ours["intervals"][key])
    assert (comparison.pairs[0].groups, comparison.pairs[0].bootstrap.p_value) == (8, 1)


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("y_true,y_pred", "{y},{y_hat}", "columns file"),
        ("file,label", "{name},{label}", "true labels or the model's verdicts"),
        ("file,label,confidence", "{name},{label},{top}", "true labels or the model's verdicts"),
        ("file,true_label", "{name},{label}", "no verdicts"),
        ("file,label,score", "{name},{label},{p}", "which class score is the probability of"),
        ("file,label,predicted", "{name},{label},{y_hat}", "the numbers 0, 1 stand for"),
        ("file,predicted", "{name},{y_hat}", "--positive"),
        ("file,label,score", "{name},{y},{logit}", "without logits"),
        ("file,label,p_0,p_1", "{name},{y},{p},{p}", "add up to"),
        ("file,label,score,prob", "{name},{y},{p},{q}", "could each be"),
        ("file,label,predicted", "{patient},{label},{predicted}", "more than one row for p7"),
        ("file,label,predicted", "{name},{label},", "predicted column is empty for 47.png"),
        ("file,label,pred,prediction", "{name},{y},{y},{y}", "more than one column"),
        ("file,predicted", "other-{name},{predicted}", "add a column true_label"),
    ],
)
def test_what_a_table_leaves_open_is_named(header, row, cause):
    with pytest.raises(OtsusegError, match=cause) as error:
        otsuseg.compare(["ours", table("theirs.csv", header, row)])
    assert "theirs.csv" in str(error.value)


def test_numbers_alone_need_the_infected_one_named(cli):
    files = [table(name, "file,y_true,y_pred", "{name},{keras},{keras_hat}") for name in "ab"]
    refused = cli("compare", *files)
    assert refused.exit_code == 2 and "--positive" in refused.stderr
    result = cli("compare", *files, "--positive", "0", "--json")
    run = json.loads(result.stdout)["runs"]["a"]
    assert run["sensitivity"] == np.mean([cell["y_hat"] for cell in CELLS[::2]])
    assert run["roc_auc"] is None and "no patients are known" in result.stderr
    verdicts = table("c.csv", "file,predicted", "{name},{y_hat}")
    assert otsuseg.compare(["ours", verdicts], positive="1").pairs[0].mcnemar.difference == 0


def test_a_model_that_calls_every_cell_infected_is_not_taken_for_a_perfect_one():
    theirs = table("theirs.csv", "file,label,p_Parasitized", "{name},{label},{top}")
    assert otsuseg.compare(["ours", theirs]).runs["theirs"]["accuracy"] == 0.5


def test_a_differing_label_is_named():
    cells = [CELLS[0] | {"label": "Uninfected"}, *CELLS[1:]]
    (pair,) = otsuseg.compare(["ours", table("theirs.csv", *PLAIN, cells)]).pairs
    assert pair.refused.endswith("0 is labelled differently")


def test_several_classes_with_numbers_take_their_names_from_another_table():
    stages = ("ring", "schizont", "healthy")
    cells = [
        {"n": n, "y": n % 3, "hat": hat, "label": stages[n % 3], "predicted": stages[hat]}
        for n in range(30)
        for hat in [(n + (n < 4)) % 3]
    ]
    numbered = table("a.csv", "file,y_true,y_pred", "{n}.png,{y},{hat}", cells)
    named = table("b.csv", "file,label,predicted", "{n}.png,{label},{predicted}", cells)
    runs = otsuseg.compare([numbered, named], out="out").runs
    assert runs["a"]["per_class"] == runs["b"]["per_class"]
    assert runs["a"]["per_class"]["ring"]["recall"] == 0.8


@pytest.fixture
def awkward():
    """A comparison whose second run has every sign that some format would act on."""
    name = "=[a]_b_ *c* | $x^$ & 5% #1 <b> {d} ~\\e -- é"
    worse = [cell | {"predicted": "Uninfected"} for cell in CELLS]
    return name, otsuseg.compare(["ours", table(f"{name}.csv", *PLAIN, worse)], out="out")


def test_the_table_has_intervals_folds_and_p_values_and_names_stay_text(awkward):
    name, comparison = awkward
    run, pair = comparison.runs[name], comparison.pairs[0]
    row = read_table(Path("out/comparison.csv"), ["run"])[1]
    assert "\n'=[a]" in Path("out/comparison.csv").read_text("utf-8")
    assert (row["run"], row["against"]) == (name, "ours")
    assert [float(row[f"accuracy_{end}"]) for end in ("low", "high")] == run["intervals"][
        "accuracy"
    ]
    assert (row["accuracy_fold_mean"], float(row["p_value"])) == ("0.5", pair.bootstrap.p_value)

    page = MarkdownIt().enable("table").render(Path("out/comparison.md").read_text("utf-8"))
    cells = re.findall(r"<td>(.*)</td>", page)[8:16]
    assert cells[0] == name.replace("&", "&amp;").replace("<b>", "&lt;b&gt;")
    assert cells[1].startswith("50.0% (") and cells[6:] == [
        "50.00% ± 0.00%",
        f"{pair.holm_p_value:.3f}",
    ]
    assert "<b>" not in Path("out/comparison.html").read_text("utf-8")
    assert (
        r"={[}a{]}\_b\_ {*}c{*} $|$ \$x\textasciicircum{}\$ \& 5\% \#1 $<$b$>$ \{d\} "
        r"\textasciitilde{}\textbackslash{}e {-}- é & 50.0\% ("
    ) in Path("out/comparison.tex").read_text("utf-8")
    assert len(list(Path("out/figures").iterdir())) == 8


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles(awkward):
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(start + r"\input{out/comparison}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)
    assert "Overfull" not in Path("paper.log").read_text("latin-1")
