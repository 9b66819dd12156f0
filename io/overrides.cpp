#include "io/overrides.hpp"

namespace dtunet::io {
namespace {

thread_local int suspended = 0;

}  // namespace

Overrides& overrides() {
  static Overrides given;
  static Overrides none;
  return suspended > 0 ? none : given;
}

WithoutOverrides::WithoutOverrides() { ++suspended; }
WithoutOverrides::~WithoutOverrides() { --suspended; }

}  // namespace dtunet::io
