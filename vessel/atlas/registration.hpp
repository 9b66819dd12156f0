#pragma once

#include <string>

#include "vessel/atlas/alignment.hpp"

namespace dtunet::vessel {

/// An atlas laid over one CT scan of the head. It needs neither of them to stay alive.
class Registration {
 public:
  /// The scan is f32 in Hounsfield units, in any axis order and on any device. The work is done on
  /// `device`. Fails unless the atlas fits.
  Registration(const Atlas& atlas, const Tensor& scan, const io::Grid& grid, Device device,
               bool with_mask = true);

  /// The cranial cavity and the arteries that enter it: u8 on the scan's grid, on `device`. Absent
  /// unless it was asked for.
  Tensor brain_mask() const { return mask_; }

  /// Where a place of the scan lies in the atlas, in RAS millimetres.
  io::Point to_atlas(const io::Point& ras_mm) const;

  /// As "MCA left". Empty far from the brain, and for an atlas without territories.
  std::string territory_at(const io::Point& ras_mm) const;

  /// The labels behind `territory_at`: u8 on the scan's grid, on `device`.
  Tensor territories() const;

  /// Of the scan and the deformed template; 1 at best.
  double similarity() const { return alignment_.similarity; }

 private:
  io::Grid grid_;
  Device device_;
  Alignment alignment_;  // on the CPU
  std::optional<TerritoryMap> territories_;
  Tensor mask_;
};

}  // namespace dtunet::vessel
