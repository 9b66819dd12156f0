#!/usr/bin/env python3
"""Times an affine and demons registration of an atlas in SimpleITK: register.py SCAN ATLAS OUT.

Writes the template's brain mask on the scan's grid. The images get the same tones and smoothing
as in dtunet, and reading and writing are not timed.
"""

import json
import sys
import time

import SimpleITK as sitk


def tones(hu: sitk.Image, sigma_mm: float) -> sitk.Image:
    """With soft tissue stretched, on voxels of about 2 mm."""
    kind = sitk.sitkFloat32
    stretched = sitk.Clamp(hu, kind, -1000, 1000) + 10 * sitk.Clamp(hu, kind, -100, 100)
    small = sitk.BinShrink(stretched, [max(int(2 / mm), 1) for mm in hu.GetSpacing()])
    return sitk.SmoothingRecursiveGaussian(small + 2000, sigma_mm)


def fit_affine(head: sitk.Image, scan: sitk.Image, region: sitk.Image) -> sitk.Transform:
    """From the template to the scan."""
    moments = sitk.CenteredTransformInitializerFilter.MOMENTS
    method = sitk.ImageRegistrationMethod()
    method.SetInitialTransform(
        sitk.CenteredTransformInitializer(head, scan, sitk.AffineTransform(3), moments)
    )
    method.SetMetricAsCorrelation()
    method.SetMetricFixedMask(region)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2, 0.001, 100, gradientMagnitudeTolerance=1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2])
    method.SetSmoothingSigmasPerLevel([5, 0])
    return method.Execute(head, scan)


def fit_demons(head: sitk.Image, aligned: sitk.Image) -> sitk.Transform:
    """From the aligned scan to the template."""
    fixed, moving = (sitk.BinShrink(image, [2, 2, 2]) for image in (aligned, head))
    demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfIterations(50)
    demons.SetStandardDeviations(1)
    return sitk.DisplacementFieldTransform(
        demons.Execute(fixed, sitk.HistogramMatching(moving, fixed))
    )


def main() -> None:
    scan_path, atlas, output = sys.argv[1:]
    hu = sitk.ReadImage(scan_path, sitk.sitkFloat32)
    template = sitk.ReadImage(f"{atlas}/template.nii.gz", sitk.sitkFloat32)
    brain = sitk.ReadImage(f"{atlas}/brain.nii.gz") > 0

    start, cpu_start = time.perf_counter(), time.process_time()
    head, scan = tones(template, 2), tones(hu, 4)
    affine = fit_affine(head, scan, sitk.BinaryDilate(brain, [6, 6, 6]))
    demons = fit_demons(head, sitk.Resample(scan, head, affine))
    to_atlas = sitk.CompositeTransform([demons, affine.GetInverse()])
    mask = sitk.Resample(sitk.Cast(brain, sitk.sitkFloat32), hu, to_atlas) > 0.5
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start

    sitk.WriteImage(mask, output)
    print(json.dumps({"case": "register", "ms": seconds * 1e3, "cpu_ms": cpu_seconds * 1e3}))


if __name__ == "__main__":
    main()
