#include "io/volume/sidecar.hpp"

#include <set>

#include <nlohmann/json.hpp>

#include "io/limits.hpp"
#include "io/text/json_input.hpp"
#include "io/text/text.hpp"

namespace dtunet::io {
namespace {

using nlohmann::json;

std::string text_at(const json& root, const char* key) {
  const auto value = root.find(key);
  return value != root.end() && value->is_string() ? value->get<std::string>() : "";
}

StatedModality modality_in(const json& root) {
  using enum StatedModality;
  static const std::set<std::string> others{"cr", "dx", "mg",     "nm",  "pet", "pt",
                                            "rf", "us", "rtdose", "seg", "xa"};
  const std::string name = keyword_of(text_at(root, "Modality"));
  if (name.starts_with("ct")) return ct;
  if (name.starts_with("mr")) return mr;
  if (others.contains(name)) return other;
  return root.contains("MagneticFieldStrength") ? mr : nothing;  // BIDS does not ask for Modality
}

}  // namespace

Sidecar read_sidecar(const std::filesystem::path& path) {
  if (std::error_code absent; !is_regular_file(path, absent)) return {};
  try {
    const json root = read_text(path, limits::kHeaderBytes,
                                [](std::string_view text) { return parse_json<json>(text); });
    return {modality_in(root), text_at(root, "StudyInstanceUID")};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace dtunet::io
