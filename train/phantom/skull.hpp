#pragma once

#include "kernels/vessel/phantom/scene.hpp"
#include "train/sampling/rng.hpp"

// The bone of a patch beyond the layers of its skull, and where a vessel would meet it.
namespace dtunet::train {

/// How far a place lies beyond the inner surface of the skull or of a process; negative before it.
float depth_in_skull(const kernels::Scene& scene, Vec place);

/// The direction in which that grows.
Vec towards_skull(const kernels::Scene& scene, Vec place);

/// Knobs and bars with the skull's own cortex and marrow, like the clinoids and the dorsum sellae.
/// Their thin shells are as bright and as narrow as vessels.
void add_processes(kernels::Scene& scene, Rng& rng);

/// Solid ridges that rise from the skull and fade, like vessels that leave it.
void add_crests(kernels::Scene& scene, Rng& rng);

}  // namespace dtunet::train
