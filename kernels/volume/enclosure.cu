#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/enclosure.hpp"

namespace dtunet::kernels {
namespace {

/// Walks one line of [outer, length, inner] both ways and counts a hit behind each wall.
struct CountHits {
  const uint8_t* open;
  const uint8_t* walls;
  uint8_t* hits;
  int64_t length, inner;

  DTUNET_HD void operator()(int64_t outer, int64_t x) const {
    const int64_t first = outer * length * inner + x;
    walk(first, inner);
    walk(first + (length - 1) * inner, -inner);
  }

  DTUNET_HD void walk(int64_t i, int64_t step) const {
    bool behind_wall = false;
    for (int64_t left = length; left > 0; --left, i += step) {
      if (open[i] == 0) {
        behind_wall = walls[i] != 0;
      } else if (behind_wall) {
        ++hits[i];
      }
    }
  }
};

struct AtLeast {
  uint8_t* hits;
  int least;

  DTUNET_HD void operator()(int64_t i) const { hits[i] = hits[i] >= least; }
};

}  // namespace

Tensor enclosed(const Tensor& open, const Tensor& walls, int least_walls) {
  expect_alike(open, walls);
  Tensor hits = Tensor::zeros(open.shape(), DType::u8, open.device());
  int64_t inner = 1;
  for (const int axis : {2, 1, 0}) {
    const int64_t length = open.size(axis);
    for_each({"enclosure_rays", 4 * open.bytes()}, open.device(),
             {open.count() / (length * inner), inner},
             CountHits{open.data<uint8_t>(), walls.data<uint8_t>(), hits.data<uint8_t>(), length,
                       inner});
    inner *= length;
  }
  for_each({"enclosure_select", 2 * hits.bytes()}, hits.device(), {hits.count()},
           AtLeast{hits.data<uint8_t>(), least_walls});
  return hits;
}

}  // namespace dtunet::kernels
