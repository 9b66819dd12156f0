// Two plots on logarithmic axes. The first is the usual roofline. Kernels without matrix products
// have no place in it, so the second sets whatever memory bounds against the measured bandwidths.

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "bench/profile/outputs.hpp"

namespace dtunet::bench {
namespace {

constexpr double kWidth = 480;
constexpr double kHeight = 380;
constexpr double kTop = 70;
constexpr double kMargin = 80;
constexpr size_t kNumbered = 5;
constexpr double kLine = 18;

// Okabe and Ito's, which the colour-blind can tell apart.
constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

struct Point {
  double x;
  double y;
};

std::string text(Point at, const std::string& words, const char* attributes = "") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", at.x, at.y, attributes, words);
}

std::string line(const std::vector<Point>& points, const char* attributes) {
  std::string list;
  for (const Point& point : points) list += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  return fmt::format("<polyline points='{}' fill='none' {}/>\n", list, attributes);
}

struct Axis {
  const char* title;
  int low;  // powers of ten
  int high;

  /// From 0 to 1. What lies outside goes to the edge.
  double place(double value) const {
    return std::clamp((std::log10(value) - low) / (high - low), 0.0, 1.0);
  }
};

/// Four decades, with room above `top`.
Axis axis_up_to(const char* title, double top) {
  const int high = static_cast<int>(std::ceil(std::log10(1.3 * top)));
  return {title, high - 4, high};
}

struct Plot {
  double left;
  Axis x;
  Axis y;

  Point place(Point value) const {
    return {left + kWidth * x.place(value.x), kTop + kHeight * (1 - y.place(value.y))};
  }

  std::string frame(const std::string& title) const {
    constexpr const char* kGrid = "stroke='#ddd'";
    constexpr const char* kCentred = "text-anchor='middle'";
    const double bottom = kTop + kHeight;
    std::string svg = text({left, kTop - 12}, title, "font-weight='bold'");
    for (int power = x.low; power <= x.high; ++power) {
      const double value = std::pow(10, power);
      const double at = place({value, 1}).x;
      svg += line({{at, kTop}, {at, bottom}}, kGrid) +
             text({at, bottom + kLine}, fmt::format("{:g}", value), kCentred);
    }
    for (int power = y.low; power <= y.high; ++power) {
      const double value = std::pow(10, power);
      const double at = place({1, value}).y;
      svg += line({{left, at}, {left + kWidth, at}}, kGrid) +
             text({left - 6, at + 4}, fmt::format("{:g}", value), "text-anchor='end'");
    }
    return svg + text({left + kWidth / 2, bottom + 2 * kLine}, x.title, kCentred) +
           text({-kTop - kHeight / 2, left - 52}, y.title,
                "text-anchor='middle' transform='rotate(-90)'");
  }

  std::string roof(std::vector<Point> values, bool dashed = false) const {
    for (Point& value : values) value = place(value);
    return line(values,
                dashed ? "stroke='#222' stroke-dasharray='5 4'" : "stroke='#222' stroke-width='2'");
  }
};

std::string arithmetic_roofs(const Plot& plot, const Roofline& roofline) {
  const double peak = roofline.flops_per_second / 1e12;
  const auto under = [&](const Roofline::Bandwidth& level, bool dashed) {
    const double slope = level.bytes_per_second / 1e12;
    const double first = std::max(std::pow(10, plot.x.low), std::pow(10, plot.y.low) / slope);
    return plot.roof(
        {{first, first * slope}, {peak / slope, peak}, {std::pow(10, plot.x.high), peak}}, dashed);
  };
  return plot.frame(fmt::format("Matrix products: {:.3g} TFLOP/s; dashed, from caches", peak)) +
         under(roofline.bandwidths.back(), false) + under(roofline.bandwidths.front(), true);
}

std::string memory_roof(const Plot& plot, const Roofline& roofline) {
  std::vector<Point> steps{{0, roofline.bandwidths.front().bytes_per_second / 1e9}};
  for (const auto& [bytes, rate] : roofline.bandwidths) {
    const double megabytes = static_cast<double>(bytes) / 1e6;
    steps.push_back({megabytes, steps.back().y});
    steps.push_back({megabytes, rate / 1e9});
  }
  steps.push_back({std::pow(10, plot.x.high), steps.back().y});
  return plot.frame(fmt::format("Bound by memory: {:.0f} GB/s, and {:.0f} from caches",
                                steps.back().y, steps.front().y)) +
         plot.roof(steps);
}

std::string caption_of(const TimedKernel& kernel) {
  return fmt::format("{}: {}, {:.3g} ms, {:.1f}% of the roof", kernel.name.layer_and_pass(),
                     kernel.name.kernel, 1e3 * kernel.cost.seconds,
                     100 * kernel.cost.share_of_roof());
}

class Picture {
 public:
  explicit Picture(const Profile& profile)
      : profile_(profile),
        seconds_(profile.total().seconds),
        products_{kMargin,
                  {"FLOP per byte", -1, 4},
                  axis_up_to("TFLOP/s needed", profile.roofline.flops_per_second / 1e12)},
        traffic_{2 * kMargin + kWidth,
                 {"MB moved", -3, 4},
                 axis_up_to("GB/s", profile.roofline.bandwidths.front().bytes_per_second / 1e9)} {
    for (const TimedKernel& kernel : profile.kernels)
      implementations_.insert(kernel.implementation());
  }

  std::string svg() const {
    std::string body = text({kMargin, 26}, profile_.subject(), "font-size='16'") +
                       arithmetic_roofs(products_, profile_.roofline) +
                       memory_roof(traffic_, profile_.roofline);
    for (const TimedKernel& kernel : profile_.kernels) body += dots_of(kernel);
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='13'>\n"
        "<rect width='100%' height='100%' fill='white'/>\n{2}{3}{4}</svg>\n",
        2 * kWidth + 2.5 * kMargin, kBelow + (kNumbered + 2.5) * kLine, body, legend(), worst());
  }

 private:
  static constexpr double kBelow = kTop + kHeight + 4 * kLine;

  std::vector<Point> places_of(const TimedKernel& kernel) const {
    const Cost& cost = kernel.cost;
    const auto bytes = static_cast<double>(cost.bytes);
    std::vector<Point> places;
    if (cost.flops > 0) {
      places.push_back(products_.place(
          {kernel.flops_needed / bytes, cost.per_second(kernel.flops_needed) / 1e12}));
    }
    if (!kernel.bound_by_arithmetic)
      places.push_back(traffic_.place({bytes / 1e6, cost.bytes_per_second() / 1e9}));
    return places;
  }

  std::string dot(Point at, double radius, const std::string& implementation,
                  const std::string& title) const {
    const size_t index =
        std::distance(implementations_.begin(), implementations_.find(implementation));
    return fmt::format(
        "<circle cx='{0:.1f}' cy='{1:.1f}' r='{2:.1f}' fill='{3}' fill-opacity='0.35' "
        "stroke='{3}'><title>{4}</title></circle>\n",
        at.x, at.y, radius, kColours.at(index % kColours.size()), title);
  }

  std::string dots_of(const TimedKernel& kernel) const {
    const double radius = std::max(1.5, 45 * std::sqrt(kernel.cost.seconds / seconds_));
    std::string svg;
    for (const Point at : places_of(kernel))
      svg += dot(at, radius, kernel.implementation(), caption_of(kernel));
    return svg;
  }

  std::string legend() const {
    std::string svg = text({kMargin, kBelow}, "A dot is a kernel, and its area is its time.");
    Point at{traffic_.left, kBelow};
    for (const std::string& name : implementations_) {
      svg += dot({at.x + 6, at.y - 4}, 6, name, name) + text({at.x + 16, at.y}, name);
      at.x += 36 + 7 * static_cast<double>(name.size());
    }
    return svg;
  }

  std::string worst() const {
    Point row{kMargin, kBelow + 1.5 * kLine};
    std::string svg = text(row, "Most time to gain", "font-weight='bold'");
    int number = 0;
    std::vector<Point> taken;
    for (const TimedKernel& kernel : profile_.worst(kNumbered)) {
      row.y += kLine;
      svg += text(row, fmt::format("{}. {}", ++number, caption_of(kernel)));
      for (Point at : places_of(kernel)) {
        const auto covers = [&](Point other) {
          return std::hypot(other.x - at.x, other.y - at.y) < 10;
        };
        while (std::ranges::any_of(taken, covers)) at.x += 3;
        taken.push_back(at);
        svg += text({at.x, at.y + 4}, std::to_string(number), "text-anchor='middle'");
      }
    }
    return svg;
  }

  const Profile& profile_;
  double seconds_;
  Plot products_;
  Plot traffic_;
  std::set<std::string> implementations_;
};

}  // namespace

std::string picture_of(const Profile& profile) { return Picture(profile).svg(); }

}  // namespace dtunet::bench
