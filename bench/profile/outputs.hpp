#pragma once

#include <filesystem>
#include <string>

#include "bench/profile/profile.hpp"

// The forms in which a profile is shown.
namespace dtunet::bench {

/// For a terminal: every kernel, the summaries and the totals.
std::string tables_of(const Profile& profile);

/// The same figures as one JSON object.
std::string json_of(const Profile& profile);

/// From such an object. Fails unless it was measured as `workload` would be.
Roofline roofline_in(const std::filesystem::path& file, const Workload& workload);

/// Chrome's trace JSON, which Perfetto opens: the kernels end to end, under their layers.
std::string trace_of(const Profile& profile);

/// SVG: each kernel under the roof of arithmetic, and under that of memory.
std::string picture_of(const Profile& profile);

}  // namespace dtunet::bench
