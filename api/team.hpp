#pragma once

namespace dtunet::embedding {

/// Starts this thread's OpenMP team, or throws OutOfMemory if the system has no room for it.
/// OpenMP itself would end the process.
void start_team();

}  // namespace dtunet::embedding
