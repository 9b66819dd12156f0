#pragma once

#include "vessel/lumen/segment.hpp"

namespace dtunet::vessel::lumen {

/// Turns radii at half height into true ones. Blur makes a thin vessel look dimmer rather than
/// thinner, so the scan's widest vessels tell how strong the blur is and how bright blood is, and
/// each section gets the radius of the blurred disc that best fits its width and its contrast.
void undo_partial_volume(std::vector<Segment>& segments, const Scan& scan);

}  // namespace dtunet::vessel::lumen
