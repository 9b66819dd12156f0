#include <algorithm>

#include <fmt/core.h>

#include "bench/profile/outputs.hpp"

namespace dtunet::bench {
namespace {

using Row = std::vector<std::string>;

constexpr size_t kWorstShown = 5;

/// The first `words` columns are set left, and the rest right.
std::string aligned(const std::vector<Row>& rows, size_t words) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += i < words ? row[i] + padding : padding + row[i];
      text += i + 1 < row.size() ? "  " : "\n";
    }
  }
  return text + "\n";
}

Row with_headings(Row row) {
  row.insert(row.end(), {"ms", "of sum", "TFLOP/s", "GB/s", "of roof"});
  return row;
}

Row with_figures(Row row, const Cost& cost, const Cost& total) {
  row.insert(row.end(),
             {fmt::format("{:.3f}", 1e3 * cost.seconds),
              fmt::format("{:.1f}%", 100 * total.per_second(cost.seconds)),
              cost.flops > 0 ? fmt::format("{:.3f}", cost.flops_per_second() / 1e12) : "-",
              fmt::format("{:.1f}", cost.bytes_per_second() / 1e9),
              fmt::format("{:.1f}%", 100 * cost.share_of_roof())});
  return row;
}

std::string table_of(const std::string& title, const std::vector<TimedKernel>& kernels,
                     const Cost& total) {
  const Row words{title, "kernel", "implementation", "bound"};
  std::vector<Row> rows{with_headings(words)};
  for (const TimedKernel& kernel : kernels) {
    rows.push_back(with_figures(
        {kernel.name.layer_and_pass(), kernel.name.kernel, kernel.implementation(), kernel.bound()},
        kernel.cost, total));
  }
  return aligned(rows, words.size());
}

std::string table_of(const std::string& title, const std::vector<Group>& groups,
                     const Cost& total) {
  std::vector<Row> rows{with_headings({title, "launches"})};
  for (const auto& [name, cost] : groups)
    rows.push_back(with_figures({name, std::to_string(cost.launches)}, cost, total));
  return aligned(rows, 1);
}

}  // namespace

std::string tables_of(const Profile& profile) {
  const Cost total = profile.total();
  const Roofline& roof = profile.roofline;
  return table_of("layer", profile.kernels, total) +
         table_of("by layer", profile.by_layer(), total) +
         table_of("by kind", profile.by_kind(), total) +
         table_of("most time to gain", profile.worst(kWorstShown), total) +
         fmt::format(
             "{}\n"
             "roofline  {:.3f} TFLOP/s; {:.0f} GB/s from memory, up to {:.0f} GB/s from caches\n"
             "kernels   {:.3f} ms in {} launches, {:.3f} TFLOP/s, {:.0f}% of the roof\n"
             "step      {:.3f} ms\n",
             profile.subject(), roof.flops_per_second / 1e12,
             roof.bandwidths.back().bytes_per_second / 1e9,
             roof.bandwidths.front().bytes_per_second / 1e9, 1e3 * total.seconds, total.launches,
             total.flops_per_second() / 1e12, 100 * total.share_of_roof(),
             1e3 * profile.step_seconds);
}

}  // namespace dtunet::bench
