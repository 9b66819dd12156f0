#include "io/text/json_input.hpp"

#include <set>

#include <nlohmann/json.hpp>

#include "io/limits.hpp"
#include "io/text/text.hpp"

namespace dtunet::io {
namespace {

using Json = nlohmann::json;

class Checker : public Json::json_sax_t {
 public:
  std::optional<std::string> fault;

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool key(string_t& /*name*/) override { return true; }
  bool start_object(size_t /*count*/) override { return nest(1); }
  bool start_array(size_t /*count*/) override { return nest(1); }
  bool end_object() override { return nest(-1); }
  bool end_array() override { return nest(-1); }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr size_t kLongest = 200;  // The message quotes the whole token.
    const std::string_view message = error.what();
    fault = fmt::format("is not JSON: {}", message.substr(message.find(' ') + 1, kLongest));
    return false;
  }

 private:
  bool nest(int step) {
    depth_ += step;
    if (depth_ > limits::kJsonDepth)
      fault = fmt::format("is nested more than {} levels deep", limits::kJsonDepth);
    return !fault;
  }

  int depth_ = 0;
};

class KeyChecker final : public Checker {
 public:
  bool start_object(size_t /*count*/) override {
    keys_.emplace_back();
    return true;
  }
  bool end_object() override {
    keys_.pop_back();
    return true;
  }
  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) fail("has the key {} twice; keep one", excerpt(name));
    return true;
  }

 private:
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

void refuse_repeated_keys(std::string_view text) {
  KeyChecker checker;
  Json::sax_parse(text, &checker, Json::input_format_t::json, true, /*ignore_comments=*/true);
}

std::optional<std::string> json_fault(std::string_view text) {
  Checker checker;
  Json::sax_parse(text, &checker, Json::input_format_t::json, true, /*ignore_comments=*/true);
  return checker.fault;
}

}  // namespace dtunet::io
