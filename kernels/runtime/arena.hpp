#pragma once

#include <cstdint>
#include <vector>

namespace dtunet::kernels {

/// A buffer that is in use from the moment `born` until before the moment `died`.
struct Lifetime {
  int64_t bytes;
  int64_t born;
  int64_t died;
};

struct ArenaPlan {
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// Places the buffers in one block so that those alive together never overlap.
ArenaPlan plan_arena(const std::vector<Lifetime>& buffers);

}  // namespace dtunet::kernels
