"""Output appears whole or not at all, and nothing of the user's is lost."""

import dataclasses
import errno
import json
from pathlib import Path

import pytest
from support import contents, edit, read_report, run

from limbsmith.pipeline import kernel as kernel_pipeline


def kernel(folder, *extra, target="cortex-m4"):
    return run("kernel", "mul", "--target", target, "--bits", 64, "--name", "k", "-o", folder, *extra)


def test_a_second_run_replaces_its_own_files_only(tmp_path):
    (tmp_path / "main.c").write_text("mine")
    assert kernel(tmp_path).status == kernel(tmp_path, "--bits", 96).status == 0
    assert set(contents(tmp_path)) == {"main.c", "k.S", "k.h", "report.json", "report.html"}
    assert read_report(tmp_path)["kernels"][0]["bits"] == 96


@pytest.mark.parametrize("name", ["k.S", "k.h", "report.json", "report.html"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    outcome = kernel(tmp_path)
    assert outcome.status == 2
    assert name in outcome.error
    assert contents(tmp_path) == {name: b"mine"}


def test_a_hand_edit_survives_regeneration(tmp_path):
    kernel(tmp_path)
    edit(tmp_path / "k.S", "umull", "nop\n    umull")
    edited = (tmp_path / "k.S").read_text()
    assert "k.S.edited" in kernel(tmp_path).out
    assert (tmp_path / "k.S.edited").read_text() == edited != (tmp_path / "k.S").read_text()


def test_kernels_for_one_target_share_a_folder(tmp_path):
    kernel(tmp_path)
    assert kernel(tmp_path, "--name", "other").status == 0
    assert [each["symbol"] for each in read_report(tmp_path)["kernels"]] == ["k", "other"]
    before = contents(tmp_path)
    assert kernel(tmp_path, target="x86-64").status == 2
    assert contents(tmp_path) == before


def test_a_kernel_remade_in_another_language_leaves_no_old_source(tmp_path):
    assert kernel(tmp_path).status == kernel(tmp_path, target="c").status == 0
    assert kernel(tmp_path, "--name", "other", target="c").status == 0
    assert set(contents(tmp_path)) == {"k.c", "k.h", "other.c", "other.h", "report.json", "report.html"}


def test_a_core_without_a_cycle_model_shows_no_figure(tmp_path):
    outcome = kernel(tmp_path, target="cortex-m7")
    assert read_report(tmp_path)["kernels"][0]["cycles"] is None
    for text in (outcome.out, (tmp_path / "k.S").read_text(), (tmp_path / "report.html").read_text()):
        assert "cycles are not modelled" in text
        assert "None" not in text


def test_public_data_is_listed_as_an_assumption(tmp_path):
    kernel(tmp_path, "--name", "other")
    assert "--public-data" not in " ".join(read_report(tmp_path)["assumed"])
    kernel(tmp_path, "--public-data")
    assert "No operand of k is secret" in " ".join(read_report(tmp_path)["assumed"])


@pytest.mark.parametrize("exists", [True, False])
def test_a_failure_while_writing_undoes_the_rest(tmp_path, monkeypatch, exists):
    if exists:
        kernel(tmp_path / "out")
    before, rename = sorted(tmp_path.rglob("*")), Path.rename
    old_contents = contents(tmp_path)

    def failing_rename(source, destination):
        if source.parts[-2:] == ("new", "report.json"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", failing_rename)
    assert "No space left" in kernel(tmp_path / "out", "--bits", 96).error
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == (before, old_contents)


def test_a_wrong_kernel_is_never_written(tmp_path, monkeypatch):
    generate = kernel_pipeline.generate

    def subtracting(contract, *rest):
        return generate(dataclasses.replace(contract, operation="sub"), *rest)

    monkeypatch.setattr(kernel_pipeline, "generate", subtracting)
    outcome = run("kernel", "add", "--target", "x86-64", "--bits", 128, "-o", tmp_path / "out")
    assert outcome.status == 1
    assert "value check" in outcome.error
    assert not list(tmp_path.iterdir())


def test_a_report_cannot_claim_files_outside_its_folder(tmp_path):
    kernel(tmp_path / "out")
    report = read_report(tmp_path / "out")
    report["files"]["../precious.c"] = "0"
    (tmp_path / "out" / "report.json").write_text(json.dumps(report))
    assert "outside its folder" in kernel(tmp_path / "out").error
