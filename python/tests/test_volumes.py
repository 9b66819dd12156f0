"""However the voxels are stored, the result is the same."""

from types import SimpleNamespace

import dtunet
import nibabel
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def read_only(voxels):
    copy = voxels.copy()
    copy.flags.writeable = False
    return copy


def unaligned(voxels):
    records = np.zeros(voxels.shape, [("pad", "u1"), ("value", "f4")])
    records["value"] = voxels
    return records["value"]


STORAGES = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda voxels: np.repeat(voxels, 2, axis=1)[:, ::2],
    "backwards": lambda voxels: voxels[::-1, :, ::-1].copy()[::-1, :, ::-1],
    "read_only": read_only,
    "unaligned": unaligned,
    "one_frame": lambda voxels: voxels[..., None],
    "lists": lambda voxels: voxels.tolist(),
}
TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "g", ">i2", ">f4"]


@pytest.fixture(scope="module")
def skeleton(lumen):
    return dtunet.thin(lumen)


@pytest.mark.parametrize("storage", STORAGES)
def test_storage(lumen, skeleton, storage):
    voxels = STORAGES[storage](np.asarray(lumen.dataobj))
    assert_array_equal(dtunet.thin(voxels, lumen.affine), skeleton)


@pytest.mark.parametrize("dtype", TYPES)
def test_type_of_a_mask(lumen, skeleton, dtype):
    assert_array_equal(dtunet.thin(np.asarray(lumen.dataobj, dtype), lumen.affine), skeleton)


def test_type_of_a_scan(scan, small_model):
    extractor = dtunet.Extractor(small_model)
    values = np.round(scan.get_fdata()) - 200
    wanted = extractor.extract(values, scan.affine).lumen
    assert 0 < wanted.sum() < wanted.size
    for dtype in ["i2", ">i2", "i4", "i8", "f2", ">f4"]:
        assert_array_equal(extractor.extract(values.astype(dtype, "C"), scan.affine).lumen, wanted)


def test_slicers_order(scan):
    extractor = dtunet.Extractor("mr")
    ijk = scan.get_fdata(dtype=np.float32)
    wanted = extractor.extract(ijk, scan.affine)
    kji = np.ascontiguousarray(ijk.T)

    result = extractor.extract(kji.T, scan.affine)
    assert result.lumen.T.flags.c_contiguous
    assert_array_equal(result.lumen, wanted.lumen)
    assert result.graph.totals == wanted.graph.totals
    assert_array_equal(extractor.extract(kji, scan.affine[:, [2, 1, 0, 3]]).lumen.T, wanted.lumen)


def test_any_object_with_voxels_and_an_affine(lumen):
    image = SimpleNamespace(dataobj=lumen.get_fdata(), affine=lumen.affine.tolist())
    assert dtunet.graph(image).totals == dtunet.graph(lumen).totals


def test_an_image_in_micrometres(lumen):
    image = nibabel.Nifti1Image(lumen.get_fdata(), np.diag([1e3, 1e3, 1e3, 1]) @ lumen.affine)
    image.header.set_xyzt_units("micron")
    affine = image.affine.copy()
    assert dtunet.graph(image).totals.length_mm == pytest.approx(
        dtunet.graph(lumen).totals.length_mm
    )
    assert_array_equal(image.affine, affine)


def test_an_image_whose_sform_and_pixdim_differ(lumen):
    image = nibabel.Nifti1Image(lumen.get_fdata(), lumen.affine)
    image.set_sform(np.diag([3.0, 3.0, 3.0, 1.0]))
    with pytest.raises(ValueError, match="pixdim"):
        dtunet.graph(image)


def test_probabilities(lumen, skeleton):
    shares = 0.6 * lumen.get_fdata() + np.random.default_rng(1).uniform(0, 0.1, lumen.shape)
    assert_array_equal(dtunet.thin(shares, lumen.affine), skeleton)


def test_a_cavity_is_filled_if_asked():
    solid = np.zeros((9, 9, 30), bool)
    solid[2:7, 2:7, 2:28] = True
    hollow = solid.copy()
    hollow[4, 4, 15] = False
    assert_array_equal(dtunet.thin(hollow, fill_cavities=True), dtunet.thin(solid))


def test_an_image_in_another_axis_order(lumen):
    assert dtunet.evaluate(nibabel.as_closest_canonical(lumen), lumen).scores["dice"] == 1


@pytest.mark.parametrize(
    ("voxels", "affine", "error", "message"),
    [
        (np.ones((4, 4, 4)), None, TypeError, "no affine"),
        ("head.nii.gz", np.eye(4), TypeError, "is str"),
        (np.ones((4, 4, 4), complex), np.eye(4), TypeError, "complex128"),
        (np.ones((4, 4)), np.eye(4), ValueError, r"\(4, 4\)"),
        (np.ones((4, 4, 4, 2)), np.eye(4), ValueError, "one 3D volume"),
        (np.ones((0, 4, 4)), np.eye(4), ValueError, "0"),
        (np.ones((4, 4, 4)), np.eye(3), ValueError, "4x4"),
        (np.ones((4, 4, 4)), np.zeros((4, 4)), ValueError, "affine"),
        (np.ones((4, 4, 4)), np.diag([1, 0, 1, 1]), ValueError, "affine"),
        (np.ones((4, 4, 4)), np.full((4, 4), np.nan), ValueError, "affine"),
        (nibabel.Nifti1Image(np.ones((4, 4, 4)), np.eye(4)), np.eye(4), TypeError, "its own"),
    ],
)
def test_refusals(voxels, affine, error, message):
    with pytest.raises(error, match=message):
        dtunet.graph(voxels, affine)
