#pragma once

#include <atomic>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include <unistd.h>

#include "api/model.hpp"
#include "api/view.hpp"
#include "api/worker.hpp"
#include "vessel/inference/extractor.hpp"

struct dtunet_context {
 public:
  using Models = std::vector<dtunet::embedding::SharedModel>;

  explicit dtunet_context(const dtunet_context_options& options);
  ~dtunet_context();
  dtunet_context(const dtunet_context&) = delete;
  dtunet_context& operator=(const dtunet_context&) = delete;

  dtunet::Device device() const { return device_; }
  const std::string& device_name() const { return device_name_; }
  dtunet::DType precision() const { return precision_; }
  /// A child of fork has the context, but not its threads.
  bool is_orphaned() const { return getpid() != process_; }
  void cancel() { cancelled_ = true; }

  /// Runs one call's `job` on the worker. `views`, but for null ones, are the buffers it touches.
  void run(std::initializer_list<const dtunet::embedding::View*> views,
           const std::function<void()>& job);

  // For a job. Each throws if the call was cancelled.
  void log(dtunet_level level, const std::string& message);
  void progress(int64_t done, int64_t total);
  /// Made on first use, and kept for the next calls.
  dtunet::vessel::Extractor& extractor(const Models& models,
                                       const dtunet::vessel::ExtractOptions& options);

 private:
  struct Prepared {
    Models models;
    dtunet::vessel::ExtractOptions options;
    dtunet::vessel::Extractor extractor;
  };

  void set_up();
  void wait_for_stream();
  void run_to_the_end(const std::function<void()>& job);
  void stop_if_cancelled() const;

  dtunet_context_options options_;  // its strings last only through the constructor
  pid_t process_ = getpid();
  dtunet::Device device_ = dtunet::Device::cpu();
  std::string device_name_;
  dtunet::DType precision_ = dtunet::DType::f32;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> cancelled_ = false;
  std::list<Prepared> prepared_;  // the latest first; only the worker touches them
  dtunet::embedding::Worker worker_;
};
