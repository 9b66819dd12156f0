"""Each function gives what its command does."""

import dataclasses
import importlib.metadata
import json

import dtunet
import nibabel
import numpy as np
import pandas
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def assert_graph_is_in_files(graph, stem):
    stored = json.loads(stem.with_name(stem.name + "_graph.json").read_text())
    for name, value in dataclasses.asdict(graph.totals).items():
        assert value == pytest.approx(stored["totals"][name], abs=1e-3)

    table = pandas.DataFrame(graph.branches)
    written = pandas.read_csv(stem.with_name(stem.name + "_branches.csv"))
    assert list(table) == list(dtunet.Branches.__annotations__)
    assert_allclose(table.astype(float), written[list(table)].astype(float), atol=1e-3)

    nodes = pandas.DataFrame(graph.nodes)
    assert list(nodes) == list(dtunet.Nodes.__annotations__)
    for axis in ("x_mm", "y_mm", "z_mm"):
        assert_allclose(nodes[axis][table.to_node], written["to_" + axis], atol=1e-3)
    assert nodes.degree.sum() == 2 * len(table)
    for points, radii, branch in zip(graph.points, graph.radii_mm, stored["branches"], strict=True):
        assert_allclose(points, branch["points"], atol=1e-3)
        assert_allclose(radii, branch["radii_mm"], atol=1e-3)


def test_version(program):
    assert dtunet.__version__ == importlib.metadata.version("dtunet") == program("info")["dtunet"]


def test_extract(folder, program, load, scan, lumen):
    program("extract scan.nii -o plain --model mr")
    result = dtunet.extract(scan, model="mr", device="cpu")
    assert_array_equal(result.lumen, load("plain/scan_lumen.nii.gz").dataobj)
    assert_array_equal(result.centerline, load("plain/scan_centerline.nii.gz").dataobj)
    assert_graph_is_in_files(result.graph, folder / "plain/scan")
    summary = json.loads((folder / "plain/scan_summary.json").read_text())
    assert result.summary.lumen_mm3 == pytest.approx(summary["lumen_mm3"], rel=1e-3)
    assert (result.summary.modality, result.summary.mask) == ("mr", "none")
    assert result.summary.lumen_voxels == result.lumen.sum()
    assert dtunet.evaluate(result.lumen, lumen).scores["dice"] > 0.8


def test_extract_options(folder, program, load, scan, small_model):
    inside = np.zeros(scan.shape, bool)
    inside[5:30, :, 10:] = True
    nibabel.save(nibabel.Nifti1Image(inside.astype(np.uint8), scan.affine), folder / "inside.nii")
    program(
        f"extract scan.nii -o options --model {small_model} --model {small_model} --mask inside.nii"
        " --overlap 0 --mirror --method lee"
    )
    result = dtunet.extract(
        scan,
        model=[small_model, small_model.read_bytes()],
        mask=inside,
        overlap=0,
        mirror=True,
        method="lee",
        device="cpu",
    )
    assert result.centerline.any()
    assert result.summary.mask == "given"
    assert_array_equal(result.lumen, load("options/scan_lumen.nii.gz").dataobj)
    assert_array_equal(result.centerline, load("options/scan_centerline.nii.gz").dataobj)


@pytest.mark.parametrize("method", ["parallel", "lee", "soft", "euler", "boolean"])
def test_thin(program, load, lumen, method):
    program(f"thin lumen.nii -o {method}.nii --method {method}")
    skeleton = dtunet.thin(lumen, method=method)
    assert 0 < skeleton.sum() < lumen.get_fdata().sum() / 3
    assert_array_equal(skeleton, load(f"{method}.nii").dataobj)


def test_graph(folder, program, lumen):
    program("graph lumen.nii -o graph")
    graph = dtunet.graph(lumen)
    assert (graph.totals.branches, graph.totals.junctions, graph.totals.ends) == (3, 1, 3)
    assert_graph_is_in_files(graph, folder / "graph/lumen")


def test_graph_of_nothing():
    with pytest.warns(dtunet.ResultWarning, match="empty"):
        graph = dtunet.graph(np.zeros((4, 5, 6), bool), np.eye(4))
    assert (graph.totals.branches, graph.points) == (0, [])
    assert pandas.DataFrame(graph.branches).shape == (0, len(dtunet.Branches.__annotations__))


def test_evaluate(folder, program, lumen):
    shifted = np.roll(lumen.dataobj, 2, axis=0)
    nibabel.save(nibabel.Nifti1Image(shifted, lumen.affine), folder / "shifted.nii")
    printed = program("evaluate shifted.nii lumen.nii --by-radius --thresholds 0.7,2")
    result = dtunet.evaluate(shifted, lumen, by_radius=True, thresholds_mm=[0.7, 2])

    truth = np.asarray(lumen.dataobj)
    assert result.scores["dice"] == pytest.approx((shifted & truth).sum() / truth.sum())
    assert "ov_0.7" in result.scores
    assert result.groups.keys() == printed["groups"].keys()
    for group, scores in [(None, result.scores), *result.groups.items()]:
        for name, value in scores.items():
            wanted = (printed["groups"][group] if group else printed)[name]
            assert value == pytest.approx(np.nan if wanted is None else wanted, nan_ok=True)


def test_evaluate_in_a_region(lumen):
    half = np.zeros(lumen.shape, bool)
    half[:, :, :28] = True
    predicted = half * np.asarray(lumen.dataobj)
    assert dtunet.evaluate(predicted, lumen).scores["dice"] < 0.8
    assert dtunet.evaluate(predicted, lumen, region=half).scores["dice"] == 1
