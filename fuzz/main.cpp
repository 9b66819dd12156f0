// libFuzzer's entry points. $DTUNET_FUZZ_FOLDER is a scratch folder named after a parser's ending,
// with a folder corpus/ in it. Without that variable, the program lists the endings.
#include <cstdlib>

#include "fuzz/parsers.hpp"
#include "tensor/error.hpp"
#include "tensor/memory_limit.hpp"

namespace {

using namespace dtunet;

/// Volumes that are truly large are no finding, and would only slow the search.
constexpr int64_t kMostTensorBytes = 16 << 20;

struct Target {
  fuzz::Parser parser;
  std::filesystem::path input;
};

Target chosen_target() {
  const char* variable = std::getenv("DTUNET_FUZZ_FOLDER");
  const std::filesystem::path folder = variable != nullptr ? variable : "";
  for (const fuzz::Parser& parser : fuzz::parsers()) {
    if (folder.filename() != parser.ending) continue;
    const std::filesystem::path input = folder / fmt::format("input.{}", parser.ending);
    if (parser.write != nullptr) fuzz::save(folder / "corpus/written", parser.write(input));
    return {parser, input};
  }
  for (const fuzz::Parser& parser : fuzz::parsers()) fmt::print("{}\n", parser.ending);
  std::exit(variable == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
}

const Target& target() {
  static const Target chosen = chosen_target();
  return chosen;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  limit_memory(Device::cpu(), kMostTensorBytes);
  target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::save(target().input, std::as_bytes(std::span(data, size)));
  try {
    target().parser.read(target().input);
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
