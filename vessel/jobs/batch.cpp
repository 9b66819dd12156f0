#include "vessel/jobs/batch.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "io/files/checksum.hpp"
#include "io/files/output_files.hpp"
#include "io/files/temporary_files.hpp"
#include "io/volume/volume.hpp"
#include "tensor/memory_limit.hpp"
#include "vessel/graph/territories.hpp"
#include "vessel/inference/model_choice.hpp"
#include "vessel/jobs/given_masks.hpp"
#include "vessel/jobs/shown_names.hpp"

namespace dtunet::vessel {
namespace {

namespace fs = std::filesystem;

void expect_folder_for_results(const fs::path& folder) {
  if (folder.empty()) fail("the output's name is empty");
  if (std::error_code unreadable; fs::is_regular_file(folder, unreadable))
    fail("{}: is a file; name a folder for the results", folder.string());
  io::expect_writable(fs::absolute(folder), folder);
}

class Batch {
 public:
  Batch(const BatchRequest& request, BatchListener& listener)
      : request_(request),
        listener_(listener),
        scans_(list_scans(request.inputs)),
        inputs_({request.models.begin(), request.models.end()}) {
    for (const ListedScan& scan : scans_) inputs_.add(scan.path);
    if (request.mask) inputs_.add(*request.mask);
  }

  void run() {
    const size_t first = request_.rank;
    if (first >= scans_.size()) return;
    std::future<io::Volume> next = read(first);
    expect_folder_for_results(request_.output_folder);
    if (request_.mask) {
      mask_ = io::read_mask(*request_.mask);
      shared_warnings_ = mask_->warnings;
      shown_.add(*request_.mask, mask_->dicom_name);
    }
    if (request_.atlas) {
      atlas_ = Atlas::load(*request_.atlas);
      for (const fs::path& file : atlas_->files()) {
        inputs_.add(file);
        shown_.add(file);
      }
      std::ranges::copy(atlas_->warnings(), std::back_inserter(shared_warnings_));
    }
    request_.options.device.synchronize();  // starts the GPU while the first scan is being read
    if (!request_.models.empty()) extractor(request_.models);

    for (size_t i = first; i < scans_.size(); i += request_.ranks) {
      try {
        extract(i, std::exchange(next, read(i + request_.ranks)));
      } catch (const Error& error) {
        listener_.failed(scans_[i].path, error.what());
      } catch (const std::bad_alloc&) {
        listener_.failed(scans_[i].path, fmt::format("{}: out of memory; {}",
                                                     scans_[i].path.string(), kFindMemory));
      } catch (const std::exception& error) {
        listener_.failed(scans_[i].path,
                         fmt::format("{}: {}", scans_[i].path.string(), error.what()));
      }
    }
  }

 private:
  /// While a GPU computes, the CPU is free to read ahead.
  std::future<io::Volume> read(size_t index) const {
    if (index >= scans_.size()) return {};
    const auto when =
        request_.options.device.is_cuda() ? std::launch::async : std::launch::deferred;
    return std::async(when, [scan = scans_[index], threads = cpu_threads()] {
      if (!scan.obstacle.empty()) throw Error(scan.obstacle);
      set_cpu_threads(threads);
      return io::read_volume(scan.path);
    });
  }

  Extractor& extractor(const std::vector<std::string>& names) {
    if (!extractors_.contains(names)) {
      std::vector<models::Model> loaded(names.size());
      std::ranges::transform(names, loaded.begin(), models::load_model);
      about(ensemble_name(names),
            [&] { extractors_.try_emplace(names, loaded, request_.options); });
    }
    return extractors_.at(names);
  }

  /// Also brings the scan to that model's units.
  void choose_model(io::Volume& scan, Summary& summary) {
    const bool asked = !request_.models.empty();
    const ModelChoice choice(scan.voxels, asked ? &extractor(request_.models).settings() : nullptr,
                             scan.modality);
    summary.models = asked ? request_.models : std::vector{choice.builtin()};
    summary.why_this_model = choice.reason();
    summary.settings = extractor(summary.models).settings();
    scan.voxels = choice.in_units_of(summary.settings, scan.voxels);
    for (const std::string& warning : choice.warnings(summary.settings, summary.grid))
      summary.warnings.push_back(fmt::format("{}: {}", summary.scan, warning));
  }

  Extraction find_vessels(const io::Volume& scan, const Tensor& mask, Summary& summary,
                          Stopwatch& clock) {
    std::optional<Registration> registration;
    const bool atlas_masks = atlas_ && !mask.defined() && request_.options.brain_mask;
    if (atlas_) {
      if (atlas_->territories()) io::expect_oriented(scan);
      registration.emplace(*atlas_, scan.voxels, scan.grid, request_.options.device, atlas_masks);
      summary.atlas_similarity = registration->similarity();
      clock.lap("atlas");
    }
    Extraction result = extractor(summary.models)(
        scan.voxels, scan.grid, atlas_masks ? registration->brain_mask() : mask, clock,
        [&](int64_t done, int64_t total) { listener_.progressed(done, total); });
    if (atlas_masks) result.facts.mask = MaskKind::atlas;
    if (registration) assign_territories(*registration, result.graph);
    return result;
  }

  void extract(size_t index, std::future<io::Volume> reading) {
    const ListedScan& listed = scans_[index];
    Stopwatch clock;
    io::Volume scan = reading.get();
    const std::string name = scan.dicom_name.empty() ? listed.name : scan.dicom_name;
    const ResultPaths paths(request_.output_folder, name);
    io::OutputFiles outputs(inputs_, {io::checksum_of(scan.voxels, scan.grid)});
    for (const fs::path& path : {paths.lumen, paths.centerline, paths.summary}) outputs.check(path);
    const GraphFiles graph_files(request_.output_folder, name, request_.further_formats);
    graph_files.check(outputs);
    clock.lap("read");

    Summary summary;
    summary.name = name;
    ShownNames shown = shown_;
    summary.scan = shown.add(listed.path, scan.dicom_name);
    summary.grid = scan.grid;
    summary.options = request_.options;
    summary.warnings = scan.warnings;
    for (const auto& more : {listed.warnings, shared_warnings_})
      std::ranges::copy(more, std::back_inserter(summary.warnings));
    const Extraction result = about(listed.path.string(), [&] {
      io::expect_measurable(scan);
      const Tensor mask = request_.mask && mask_
                              ? aligned(*mask_, *request_.mask, scan.grid, "the scan")
                              : Tensor();
      choose_model(scan, summary);
      clock.lap("model");
      listener_.started(listed.path, summary, index + 1, scans_.size());
      return find_vessels(scan, mask, summary, clock);
    });
    summary.graph = totals_of(result.graph);
    summary.facts = result.facts;
    if (result.facts.lumen_voxels == 0)
      summary.warnings.push_back(summary.scan + ": no vessel was found");
    summary.warnings = shown.in(summary.warnings);

    const io::Bytes lumen = io::encode_volume(paths.lumen, result.lumen, scan);
    const io::Bytes centerline = io::encode_volume(paths.centerline, result.centerline, scan);
    graph_files.add_to(outputs, result.graph,
                       {summary.name, scan.grid, scan.voxels, result.searched, result.lumen,
                        summary.facts_to_show(), summary.warnings});
    clock.lap("write");
    summary.seconds = clock.laps();
    // The summary goes before the volumes: it is how a rank that is still listing this folder tells
    // them from scans.
    outputs.add(paths.summary, io::bytes_of(summary.to_json()));
    outputs.add(paths.lumen, lumen);
    outputs.add(paths.centerline, centerline);
    outputs.commit();
    listener_.finished(summary);
  }

  const BatchRequest& request_;
  BatchListener& listener_;
  std::vector<ListedScan> scans_;
  io::InputFiles inputs_;
  std::optional<io::Volume> mask_;
  std::optional<Atlas> atlas_;
  std::vector<std::string> shared_warnings_;  // about those two
  ShownNames shown_;
  std::map<std::vector<std::string>, Extractor> extractors_;
};

}  // namespace

void extract_batch(const BatchRequest& request, BatchListener& listener) {
  Batch(request, listener).run();
}

}  // namespace dtunet::vessel
