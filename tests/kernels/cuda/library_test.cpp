#include "kernels/runtime/cuda/library.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Library, FindsAFunctionOrNamesIt) {
  const Library library("m", 6);
  EXPECT_EQ(DTUNET_FUNCTION_OF(library, sqrtf)(9), 3);
  EXPECT_THAT(test::error_of([&] { library.address_of("cudnnCreate"); }),
              HasSubstr("libm.so.6 lacks cudnnCreate"));
}

TEST(Library, AMissingOneIsNamedWithTheWaysOut) {
  EXPECT_THAT(test::error_of([] { const Library library("cudnn", 0); }),
              AllOf(HasSubstr("cannot load libcudnn.so.0"), HasSubstr("LD_LIBRARY_PATH"),
                    HasSubstr("device cpu")));
}

}  // namespace
}  // namespace dtunet::kernels
