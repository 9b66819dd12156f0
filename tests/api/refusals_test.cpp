#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include "io/safetensors.hpp"
#include "tensor/version.hpp"
#include "tests/api/tiny.hpp"

namespace dtunet::test {
namespace {

void expect(dtunet_status got, const char* words, dtunet_status want = DTUNET_INVALID_ARGUMENT) {
  EXPECT_EQ(got, want) << words;
  EXPECT_NE(std::strstr(dtunet_last_error(), words), nullptr) << dtunet_last_error();
}

class ApiRefusals : public testing::Test {
 protected:
  Tube tube{{14, 12, 9}, {0.5, 0.5, 0.5}};
  api::Volume mask = view_of(tube.lumen, tube.grid);
  api::Context context{{.device = "cpu", .threads = 1}};
};

TEST_F(ApiRefusals, NullPointers) {
  dtunet_model* model = nullptr;
  dtunet_graph* graph = nullptr;
  dtunet_scores* scores = nullptr;
  dtunet_context* live = context.get();
  expect(dtunet_model_load(nullptr, &model), "name_or_path is a null");
  expect(dtunet_model_load("ct", nullptr), "model is a null");
  expect(dtunet_model_from_memory(nullptr, 9, &model), "bytes is a null");
  expect(dtunet_context_create(nullptr, nullptr), "context is a null");
  expect(dtunet_extract(live, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr),
         "scan is a null");
  expect(dtunet_extract(nullptr, &mask, nullptr, nullptr, nullptr, nullptr, nullptr), "context is");
  auto options = api::sized<dtunet_extract_options>();
  options.model_count = 1;
  expect(dtunet_extract(live, &mask, &options, nullptr, nullptr, nullptr, nullptr), "models is");
  options.models = &model;
  expect(dtunet_extract(live, &mask, &options, nullptr, nullptr, nullptr, nullptr), "one of the");
  expect(dtunet_thin(live, &mask, nullptr, nullptr), "skeleton is a null");
  expect(dtunet_graph_from_mask(live, nullptr, nullptr, &graph), "mask is a null");
  expect(dtunet_graph_from_mask(live, &mask, nullptr, nullptr), "graph is a null");
  expect(dtunet_evaluate(live, &mask, nullptr, nullptr, &scores), "truth is a null");
  expect(dtunet_scores_get(nullptr, 0, nullptr), "scores is a null");
  expect(dtunet_graph_totals(context.graph(mask).get(), nullptr), "totals is a null");
  dtunet_model_free(nullptr);
  dtunet_graph_free(nullptr);
  dtunet_scores_free(nullptr);
  dtunet_context_cancel(nullptr);
  dtunet_context_free(nullptr);
}

TEST_F(ApiRefusals, Volumes) {
  using Change = void (*)(api::Volume&);
  const std::pair<Change, const char*> inputs[] = {
      {[](api::Volume& v) { v.struct_size = 0; }, "struct_size 0"},
      {[](api::Volume& v) { v.data = nullptr; }, "its data is a null"},
      {[](api::Volume& v) { v.type = 11; }, "no dtunet_type"},
      {[](api::Volume& v) { v.memory = 2; }, "its memory"},
      {[](api::Volume& v) { v.size[1] = 0; }, "size 14 x 0 x 9"},
      {[](api::Volume& v) { v.size[2] = -9; }, "size 14 x 12 x -9"},
      {[](api::Volume& v) { v.size[0] = INT64_MAX; }, "no volume has the size"},
      {[](api::Volume& v) { v.strides[0] = INT64_MIN; }, "no memory has the strides"},
      {[](api::Volume& v) { v.slope = NAN; }, "slope"},
      {[](api::Volume& v) { std::ranges::fill(v.affine, 0); }, "singular"},
      {[](api::Volume& v) { v.affine[5] = 0; }, "singular"},
      {[](api::Volume& v) { v.affine[0] = NAN; }, "not finite"},
      {[](api::Volume& v) { v.affine[3] = INFINITY; }, "not finite"},
      {[](api::Volume& v) { v.affine[0] = 0.0005; }, "unit seems wrong"},
      {[](api::Volume& v) { v.affine[12] = 40; }, "row by row"}};
  for (const auto& [change, words] : inputs) {
    api::Volume bad = mask;
    change(bad);
    expect(status_of([&] { context.extract(bad, {}, {}); }), words);
  }
  const std::pair<Change, const char*> outputs[] = {
      {[](api::Volume& v) { v.size[0] = 13; }, "has 13 x 12 x 9 voxels, and the mask has 14"},
      {[](api::Volume& v) { v.affine[3] += 5; }, "its affine is not that of"},
      {[](api::Volume& v) { v.type = DTUNET_INT8; }, "must be DTUNET_UINT8"},
      {[](api::Volume& v) { v.strides[1] = 13; }, "overlap"}};
  for (const auto& [change, words] : outputs) {
    api::Volume bad = mask;
    change(bad);
    expect(status_of([&] { context.thin(mask, bad); }), words);
  }
  api::Volume smaller = mask;
  smaller.size[2] = 8;
  expect(status_of([&] { context.evaluate(smaller, mask); }), "differs in size");
}

TEST_F(ApiRefusals, Options) {
  const auto create = [](const api::ContextOptions& options) {
    return status_of([&] { const api::Context made(options); });
  };
  expect(create({.device = "gpu"}), "unknown device");
  expect(create({.device = "cuda:99"}), "cannot use cuda:99", DTUNET_NO_DEVICE);
  expect(create({.precision = "half"}), "unknown precision");
  expect(create({.threads = -1}), "threads is -1");
  expect(create({.memory_limit = -1}), "memory_limit is -1");
  expect(status_of([&] { context.extract(mask, {}, {}, {.overlap = NAN}); }), "overlap is");
  expect(status_of([&] { context.extract(mask, {}, {}, {.method = "soft"}); }), "parallel, lee");
  expect(status_of([&] { context.thin(mask, mask, "lee", 3); }), "iterations need");
  expect(status_of([&] { context.evaluate(mask, mask, {.thresholds_mm = {0}}); }), "threshold is");
  auto node = api::sized<dtunet_node>();
  expect(dtunet_graph_node(context.graph(mask).get(), 2, &node), "no item 2 among 2");
}

TEST_F(ApiRefusals, MoreThreadsThanTheSystemHasRoomFor) {
#ifdef __clang__
  GTEST_SKIP() << "needs no sanitizer's claim on the address space";
#endif
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit tight{pages * getpagesize() + (256 << 20), before.rlim_max};
  const auto create = [](int threads) {
    return status_of([&] { const api::Context made({.device = "cpu", .threads = threads}); });
  };
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  expect(create(1024), "no room for 1024 threads", DTUNET_OUT_OF_MEMORY);
  EXPECT_EQ(create(2), DTUNET_OK);
  setrlimit(RLIMIT_AS, &before);
}

TEST_F(ApiRefusals, AJobThatCannotBeDoneNamesTheApisOptions) {
  expect(status_of([&] { context.extract(mask, {}, {}); }), "give model ct", DTUNET_FAILED);
  expect(status_of(
             [&] { context.evaluate(mask, mask, {.truth_is = "centerline", .by_radius = true}); }),
         "drop by_radius", DTUNET_FAILED);
}

TEST_F(ApiRefusals, StructsOfALaterReleaseServeUntilTheyUseANewField) {
  struct {
    dtunet_thin_options known{16 + sizeof(dtunet_thin_options), nullptr, 0, 0};
    int64_t later[2]{};
  } options;
  struct {
    dtunet_totals known{};
    int64_t later = 5;
  } totals;
  totals.known.struct_size = sizeof totals;
  EXPECT_EQ(dtunet_graph_totals(context.graph(mask).get(), &totals.known), DTUNET_OK);
  EXPECT_EQ(totals.known.branches, 1);
  EXPECT_EQ(totals.later, 0);
  EXPECT_EQ(dtunet_thin(context.get(), &mask, &options.known, &mask), DTUNET_OK);
  options.later[1] = 1;
  expect(dtunet_thin(context.get(), &mask, &options.known, &mask), "update dtunet");
  EXPECT_EQ(api::version(), version());
}

TEST_F(ApiRefusals, StructsOfAnEarlierReleaseServe) {
  const dtunet_thin_options options{offsetof(dtunet_thin_options, fill_cavities), nullptr, 0, 0};
  EXPECT_EQ(dtunet_thin(context.get(), &mask, &options, &mask), DTUNET_OK);
}

TEST_F(ApiRefusals, AScanForAMask) {
  expect(status_of([&] { context.graph(view_of(tube.image, tube.grid)); }), "threshold it first");
}

TEST_F(ApiRefusals, Models) {
  const auto load = [](const io::Bytes& bytes, size_t count) {
    return status_of([&] { const api::Model model(bytes.data(), count); });
  };
  const io::Bytes whole = tiny_model_file();
  for (const size_t count : {size_t{0}, size_t{7}, size_t{500}, whole.size() - 1})
    expect(load(whole, count), "the model in memory: ", DTUNET_BAD_MODEL);
  expect(status_of([] { const api::Model model("nowhere"); }), "no such model", DTUNET_BAD_MODEL);

  io::Bytes damaged = whole;
  std::fill(damaged.end() - 64, damaged.end(), std::byte{0xff});
  expect(load(damaged, damaged.size()), "holds NaN", DTUNET_BAD_MODEL);

  io::TensorFile file = io::parse_safetensors(whole, "tiny");
  file.metadata["dtunet.format_version"] = "2";
  const io::Bytes newer = io::encode_safetensors(file);
  expect(load(newer, newer.size()), "model format 2", DTUNET_NEWER_MODEL);
}

}  // namespace
}  // namespace dtunet::test
