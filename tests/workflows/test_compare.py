import json
import shutil
from dataclasses import replace
from pathlib import Path

import otsuseg
from otsuseg.files import read_table
from otsuseg.runs.info import read_info, write_info
from otsuseg.runs.settings import with_settings
from otsuseg.training.choice import choose_recipe


def test_same_images_are_tested_and_others_refused(cli, trained_run, drawn_cells, tmp_path):
    rows = read_table(trained_run / "predictions.csv", ["group"])
    (tmp_path / "groups.txt").write_text("\n".join({row["group"] for row in rows}))
    otsuseg.evaluate(drawn_cells, test_groups=tmp_path / "groups.txt", out=tmp_path / "same")
    otsuseg.evaluate(drawn_cells, out=tmp_path / "all")
    runs = [trained_run, tmp_path / "same", tmp_path / "all"]
    result = cli("compare", *runs, "--out", tmp_path / "out", "--json")
    paired, *others = json.loads(result.stdout)["pairs"]
    assert result.exit_code == 1
    assert all(0 < paired[test]["p_value"] <= 1 for test in ("bootstrap", "mcnemar", "delong"))
    assert paired["paired_t"] is None
    assert all("not scored on the same" in p["refused"] and not p["mcnemar"] for p in others)
    assert len(read_table(tmp_path / "out" / "comparison.csv", ["run", "parameters"])) == 3
    assert (tmp_path / "out" / "heatmap.png").stat().st_size > 10_000


def test_shared_folds_add_the_paired_t_test(trained_run, tmp_path):
    for name, wrong in (("a", 0), ("b", 5)):
        shutil.copytree(trained_run, tmp_path / name)
        lines = ["file,label,predicted,group,fold,p_Parasitized,p_Uninfected"]
        for number in range(30):
            called = "Parasitized" if number < wrong else "Uninfected"
            lines.append(f"{number}.png,Uninfected,{called},p{number % 6},{number % 3 + 1},0.1,0.9")
        (tmp_path / name / "predictions.csv").write_text("\n".join(lines))
    (pair,) = otsuseg.compare([tmp_path / "a", tmp_path / "b"]).pairs
    # The folds lose 0.2, 0.2 and 0.1, so t = -5 with 2 degrees of freedom.
    assert round(pair.paired_t.p_value, 4) == 0.0377
    assert pair.delong is None


def test_every_differing_setting_is_listed(cli, trained_run, drawn_cells, tmp_path):
    info, other = read_info(trained_run), shutil.copytree(trained_run, tmp_path / "other")
    changes = {"seed": 7, "head": [4, 2], "hue": 0, "name": "only a name"}
    write_info(other, replace(info, recipe=with_settings(info.recipe, changes), ancestors=("x",)))
    result = cli("compare", trained_run, other, "--out", tmp_path / "out")
    listed = {row["setting"]: row["other"] for row in read_table(tmp_path / "out/settings.csv", [])}
    assert listed == {"seed": "7", "head": "[4, 2]", "hue": "0.0", "earlier models": '["x"]'}
    assert "differ in 4 settings" in result.stderr and "| hue " in result.stdout
    assert "With 3 patients no p-value can be under 0.25" in result.stderr

    scored = otsuseg.evaluate(drawn_cells, model=other, out=tmp_path / "scored").folder
    assert otsuseg.compare([trained_run, scored]).settings.keys() == listed.keys()


def test_naming_the_recipe_leaves_segmentation_as_the_only_difference():
    raw, segmented = choose_recipe(None, {}), choose_recipe("default", {}, segmented=True)
    assert segmented == with_settings(raw, {"segmentation": "stain"})


def test_a_released_runs_intervals_are_worked_out_anew(tmp_path):
    released = Path(__file__).parents[1] / "released/0.1.0/run"
    comparison = otsuseg.compare([released, shutil.copytree(released, tmp_path / "copy")])
    assert comparison.runs["run"]["accuracy"] == 1
    assert comparison.runs["run"]["intervals"]["accuracy"][0] < 0.9
    assert not comparison.settings
