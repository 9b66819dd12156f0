#include "train/curves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

namespace dtunet::train {
namespace {

// In pixels.
constexpr double kLeft = 70;
constexpr double kWidth = 640;
constexpr double kHeight = 220;
constexpr double kPanelPitch = 300;

constexpr std::string_view kBlue = "#0072b2";
constexpr std::string_view kOrange = "#d55e00";

struct Point {
  double step;
  double value;
};

/// 1, 2 or 5 times a power of ten, such that at most five of them cover `most`.
double tick_for(double most) {
  const double power = std::pow(10, std::floor(std::log10(most / 5)));
  for (const double factor : {1, 2, 5}) {
    if (5 * factor * power >= most) return factor * power;
  }
  return 10 * power;
}

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view colour = "black") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y,
                     anchor, colour, text);
}

/// A plot from 0 to `steps`, and from 0 to a round value at or above `most`.
class Panel {
 public:
  Panel(int row, int64_t steps, double most)
      : top_(60 + row * kPanelPitch),
        steps_(static_cast<double>(steps)),
        tick_(tick_for(most)),
        ticks_(static_cast<int>(std::ceil(most / tick_))) {}

  std::string axes(std::string_view title) const {
    std::string svg = label(kLeft, top_ - 10, "start", title);
    for (int i = 0; i <= ticks_; ++i) {
      svg += line({{0, i * tick_}, {steps_, i * tick_}}, "#ddd");
      svg += label(kLeft - 8, y(i * tick_) + 4, "end", fmt::format("{:g}", i * tick_));
    }
    const int64_t stride = std::max<int64_t>(1, std::llround(tick_for(steps_)));
    for (int64_t step = 0; step <= std::llround(steps_); step += stride) {
      const auto at = static_cast<double>(step);
      svg += line({{at, 0}, {at, ticks_ * tick_}}, "#ddd");
      svg += label(x(at), y(0) + 18, "middle", std::to_string(step));
    }
    return svg + line({{0, ticks_ * tick_}, {0, 0}, {steps_, 0}}, "black") +
           label(kLeft + kWidth / 2, y(0) + 38, "middle", "step");
  }

  /// The legend's entries stand side by side, by `place`.
  std::string curve(const std::vector<Point>& points, std::string_view name, int place,
                    std::string_view colour) const {
    std::string svg =
        line(points, colour) + label(kLeft + kWidth - 60 * place, top_ - 10, "end", name, colour);
    if (points.size() > 50) return svg;
    for (const Point& point : points) {
      svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", x(point.step),
                         y(point.value), colour);
    }
    return svg;
  }

 private:
  double x(double step) const { return kLeft + kWidth * step / steps_; }
  double y(double value) const { return top_ + kHeight * (1 - value / (ticks_ * tick_)); }

  std::string line(const std::vector<Point>& points, std::string_view colour) const {
    std::string svg = fmt::format("<polyline fill='none' stroke='{}' points='", colour);
    for (const Point& point : points)
      svg += fmt::format("{:.1f},{:.1f} ", x(point.step), y(point.value));
    return svg + "'/>\n";
  }

  double top_;
  double steps_;
  double tick_;
  int ticks_;
};

std::string loss_panel(const History& history) {
  constexpr int64_t kMostPoints = 320;
  const int64_t stride = (history.steps() + kMostPoints - 1) / kMostPoints;
  std::vector<Point> points;
  double most = 1e-9;
  for (int64_t first = 0; first < history.steps(); first += stride) {
    const int64_t end = std::min(first + stride, history.steps());
    const double sum =
        std::accumulate(history.losses.begin() + first, history.losses.begin() + end, 0.0);
    points.push_back({static_cast<double>(end), sum / static_cast<double>(end - first)});
    most = std::max(most, points.back().value);
  }
  const Panel panel(0, history.steps(), most);
  return panel.axes("Training loss") +
         panel.curve(points, stride > 1 ? fmt::format("means of {} steps", stride) : "", 0, kBlue);
}

std::string validation_panel(const History& history, const Validation& best) {
  std::vector<Point> dice;
  std::vector<Point> overlap;
  for (const Validation& validation : history.validations) {
    const Score score = mean(validation.scores);
    dice.push_back({static_cast<double>(validation.step), score.dice});
    overlap.push_back({static_cast<double>(validation.step), score.overlap});
  }
  const Panel panel(1, history.steps(), 1);
  return panel.axes(fmt::format("Validation on {} scan(s), best at step {}", best.scores.size(),
                                best.step)) +
         panel.curve(dice, "Dice", 0, kBlue) +
         panel.curve(overlap, "centerline overlap", 1, kOrange);
}

}  // namespace

// All text is ours, so none needs escaping.
std::string curves_svg(const History& history, const Recipe& recipe) {
  const Validation* best = history.best(recipe);
  const std::string title = fmt::format("{} of width {}, target {}", name_of(recipe.architecture),
                                        recipe.width, name_of(recipe.target));
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='13' stroke-width='1.5'>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n{2}{3}{4}</svg>\n",
      kLeft + kWidth + 40, 35 + (best ? 2 : 1) * kPanelPitch,
      label(kLeft + kWidth / 2, 22, "middle", title), loss_panel(history),
      best ? validation_panel(history, *best) : "");
}

}  // namespace dtunet::train
