"""A name is the text that was typed, from the file or the command line to where it is matched."""

import pytest
from pictures import labelled

from cnicgan import InputError
from cnicgan.errors import choose
from cnicgan.planning.settings import parse
from cnicgan.reading import read_yaml
from cnicgan_sweeps.files.keeping import keep_sweep
from cnicgan_sweeps.files.sweep import load_sweep

LIKE_VALUES = ["1.1", "1.10", "0_1", "1", "01", "1e3", "0x1F", "+1", "1.", ".5", "2020-01-02"]
LIKE_VALUES += ["true", "True", "TRUE", ".inf", "1_000"]


def test_keys_and_items_keep_their_text():
    merged = read_yaml("<<: {1.10: a}\n1.1: b\nnull: c")
    assert set(merged) == {"1.10", "1.1", "null"}
    assert str(read_yaml("1.10")) == "1.10" and repr(read_yaml("[1e-3, True]")) == "[0.001, True]"
    keys = read_yaml("\n".join(f"{name}: 0" for name in LIKE_VALUES))
    assert list(keys) == LIKE_VALUES
    items = parse(read_yaml(f"positive_classes: [{', '.join(LIKE_VALUES)}]"))["positive_classes"]
    assert list(map(str, items)) == LIKE_VALUES


def test_numbers_are_plain_numbers_however_they_are_typed():
    found = parse(read_yaml("{steps: 1_000, seed: 1e2, prior: 0.10, gan.betas: [.5, 9e-1]}"))
    assert repr(found) == repr({"steps": 1000, "seed": 100, "prior": 0.1, "gan.betas": (0.5, 0.9)})


def test_a_kept_copy_of_a_sweep_says_the_same(tmp_path):
    labelled(tmp_path / "1.10", ["1.1", "1.10", "0_1"], each=10)
    (tmp_path / "s.yaml").write_text(
        "base: {dataset: 1.10, unlabeled: 2.50}\n"
        "grid: {positive_classes: [[1.1], [1.10], [0_1]], augment.mirror: [True, FALSE]}\n"
        "arms: {1.1: {base: {steps: 1e1}}, 1.10: {base: {steps: 2_0}}, 1_11: {}, 11_1: {}}"
    )
    keep_sweep(load_sweep(str(tmp_path / "s.yaml")), tmp_path / "kept")
    for file in ("s.yaml", "kept/s.yaml"):
        sweep = load_sweep(str(tmp_path / file))
        assert [arm.name for arm in sweep.arms] == ["1.1", "1.10", "1_11", "11_1"]
        assert sweep.base == {"dataset": str(tmp_path / "1.10"), "unlabeled": "2.50"}
        assert sweep.grids == [
            {"positive_classes": [("1.1",), ("1.10",), ("0_1",)], "augment.mirror": [True, False]}
        ]


def test_a_loose_spelling_never_picks_one_of_two_names():
    assert choose("Ankle_Boot", ["ankle boot", "bag"]) == "ankle boot"
    assert choose("cifar-10", ["cifar10", "cifar100"]) == "cifar10"
    for typed, known in {"CAT": ["cat", "Cat"], "111": ["1_11", "2"], "-1": ["1", "2"]}.items():
        with pytest.raises(InputError):
            choose(typed, known)
