#include "vessel/graph/territories.hpp"

#include <algorithm>
#include <map>

namespace dtunet::vessel {

void assign_territories(const Registration& registration, Graph& graph) {
  for (Branch& branch : graph.branches) {
    std::map<std::string, int> points;
    for (const io::Point& point : branch.path.points) ++points[registration.territory_at(point)];
    branch.territory =
        std::ranges::max_element(points, {}, [](const auto& it) { return it.second; })->first;
  }
}

}  // namespace dtunet::vessel
