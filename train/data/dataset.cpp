#include "train/data/dataset.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "kernels/topology/components.hpp"
#include "kernels/topology/thinning.hpp"
#include "train/data/case_files.hpp"
#include "train/data/dataset_json.hpp"
#include "train/data/dataset_layout.hpp"
#include "vessel/geometry/orientation.hpp"
#include "vessel/jobs/given_masks.hpp"
#include "vessel/preprocess/modality.hpp"

namespace dtunet::train {
namespace {

namespace fs = std::filesystem;

struct CaseFacts {
  io::Point spacing;
  bool has_vessel;
  std::optional<models::Modality> modality;
  bool lumen_is_lines;
  std::set<float> label_values;
};

/// Also keeps the case's lumen, if that had to be generated.
CaseFacts examine(Case& files, std::vector<std::string>& warnings, bool needs_vessels = true) {
  const CaseVolumes volumes = read_case_files(files, warnings);
  if (files.kind == LabelKind::centerline)
    files.generated_lumen = std::make_shared<PackedMask>(volumes.lumen);
  const bool has_vessel = kernels::count_foreground(volumes.lumen) > 0;
  if (!has_vessel && needs_vessels) {
    warnings.push_back(fmt::format("{}: marks no vessel{}", files.label.native(),
                                   volumes.region.defined() ? " inside the region" : ""));
  } else if (has_vessel && files.centerline && kernels::count_foreground(volumes.centerline) == 0) {
    warnings.push_back(
        fmt::format("{}: marks no centerline; without this file the label is thinned",
                    files.centerline->native()));
  }
  return {vessel::Orientation(volumes.grid).grid().spacing(), has_vessel,
          vessel::guess_modality(volumes.image, volumes.modality).modality,
          !files.centerline &&
              vessel::is_only_lines(volumes.lumen,
                                    kernels::count_foreground(kernels::thin(volumes.lumen))),
          volumes.label_values};
}

/// No angiogram has only vessels of one voxel, so if no mask is thicker, all are centerlines. Among
/// true lumens, a thin one may be a cube with only small vessels, and stays.
void treat_thin_labels(DataSet& set, const std::vector<CaseFacts>& facts, const fs::path& folder) {
  bool has_lumens = false;
  std::vector<Case*> thin;
  for (size_t i = 0; i < facts.size(); ++i) {
    if (facts[i].lumen_is_lines) {
      thin.push_back(&set.cases[i]);
    } else if (facts[i].has_vessel && set.cases[i].kind != LabelKind::centerline) {
      has_lumens = true;
    }
  }
  if (!thin.empty() && !has_lumens) {
    set.warnings.push_back(fmt::format(
        "{}: its masks are thin lines, and are taken as centerlines; to train on them as the "
        "lumen, put copies in centerlinesTr",
        (folder / "labelsTr").native()));
  }
  for (Case* one : thin) {
    if (has_lumens) {
      set.warnings.push_back(fmt::format(
          "{}: marks only thin lines, and is taken as the lumen like the other labels; if it is a "
          "centerline, move it to centerlinesTr",
          one->label.native()));
      continue;
    }
    one->kind = LabelKind::centerline;
    one->centerline = one->label;
    std::vector<std::string> again;
    examine(*one, again);
    for (const std::string& warning : again)
      if (std::ranges::count(set.warnings, warning) == 0) set.warnings.push_back(warning);
  }
}

void note_generated(DataSet& set, const fs::path& folder) {
  const int64_t generated = std::ranges::count(set.cases, LabelKind::centerline, &Case::kind);
  if (generated == 0) return;
  set.notes.push_back(fmt::format(
      "{}: the lumens of {} of {} cases were generated from their centerlines, and validation "
      "Dice is against those; `dtunet lumen` writes one to look at",
      folder.native(), generated, set.cases.size()));
}

/// A teacher's labels would only tell how like the teacher a model is, so no fold validates on
/// them.
void make_folds(DataSet& set, const fs::path& folder) {
  std::vector<Case> labelled;
  std::vector<Case> taught;
  for (const Case& one : set.cases)
    (one.kind == LabelKind::taught ? taught : labelled).push_back(one);
  if (set.folds.empty())
    set.folds = labelled.empty() ? std::vector<Split>(1) : dealt_folds(labelled);
  if (taught.empty()) return;
  for (Split& fold : set.folds) {
    for (std::vector<Case>* side : {&fold.training, &fold.validation})
      std::erase_if(*side, [](const Case& one) { return one.kind == LabelKind::taught; });
    fold.training.insert(fold.training.end(), taught.begin(), taught.end());
  }
  set.notes.push_back(
      fmt::format("{}: {} of {} cases are model-labelled by the teacher, and only trained on",
                  folder.native(), taught.size(), set.cases.size()));
}

io::Point median_spacing(std::vector<CaseFacts> facts) {
  io::Point median{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto along = [=](const CaseFacts& one) { return one.spacing[axis]; };
    std::ranges::sort(facts, {}, along);
    median[axis] = (along(facts[(facts.size() - 1) / 2]) + along(facts[facts.size() / 2])) / 2;
  }
  return median;
}

int64_t count_of(models::Modality modality, const std::vector<CaseFacts>& facts) {
  return std::ranges::count(facts, std::optional(modality), &CaseFacts::modality);
}

void expect_one_modality(const std::vector<CaseFacts>& facts, const std::vector<Case>& cases,
                         bool says_ct) {
  using enum models::Modality;
  const int64_t like_ct = count_of(ct, facts);
  if (like_ct == 0 || like_ct == std::ssize(facts) || (says_ct && count_of(mr, facts) == 0)) return;
  const auto first = [&](bool is_ct) {
    const auto found =
        std::ranges::find(facts, is_ct, [](const CaseFacts& one) { return one.modality == ct; });
    return cases[found - facts.begin()].name;
  };
  fail(
      "{} of {} images look like CT, as {} does and {} does not; train a model for each modality, "
      "or say what all are with --set modality=ct or mr",
      like_ct, facts.size(), first(true), first(false));
}

/// Several values may be arteries and veins, or vessels and a tumour. Where no classes are
/// declared, one mask may mark with 1 and the next with 255.
void expect_one_class(const std::vector<CaseFacts>& facts, const LabelConventions& conventions) {
  std::set<float> classes;
  for (const CaseFacts& one : facts) {
    if (conventions.classes.declared.empty()) classes.clear();
    std::ranges::copy_if(one.label_values, std::inserter(classes, classes.end()),
                         [&](float label) { return label != conventions.ignored; });
    if (classes.size() < 2) continue;
    fail(
        R"(the labels have several classes, such as {} and {}, and a model learns one; say which are vessel with "vessel_labels": "all" or [{}])",
        *classes.begin(), *classes.rbegin(), *classes.begin());
  }
}

[[noreturn]] void fail_with(const Faults& faults, const fs::path& folder) {
  std::vector<std::string> lines;
  for (const auto& [subject, causes] : faults) {
    const std::string all = fmt::format("{}", fmt::join(causes, ". "));
    const bool names_itself = all.starts_with((folder / subject).native() + ":");
    lines.push_back(names_itself ? all : fmt::format("{}: {}", subject, all));
  }
  throw FaultyCases(fmt::format("{}: {} of its cases or files {} faulty; correct or remove {}",
                                folder.native(), lines.size(), lines.size() == 1 ? "is" : "are",
                                lines.size() == 1 ? "it" : "them"),
                    lines);
}

}  // namespace

DataSet DataSet::open(const fs::path& folder, const DataSetOptions& options) {
  Faults faults;
  const auto noting_faults = [&](const std::string& subject, auto work) {
    try {
      work();
    } catch (const Error& error) {
      faults[subject].emplace_back(error.what());
    }
  };
  DataSet set;
  const auto noting_doubts = [&](const std::string& subject, auto work) {
    try {
      work();
    } catch (const Error& error) {
      if (options.resumes) {
        set.warnings.push_back(fmt::format("{}: {}", subject, error.what()));
      } else {
        faults[subject].emplace_back(error.what());
      }
    }
  };
  const auto if_present = [&](const std::string& name, auto read) {
    // A link that leads nowhere is a fault, not an absent file.
    if (std::error_code error; fs::exists(fs::symlink_status(folder / name, error))) {
      noting_faults(name, [&] { read(folder / name); });
    }
  };

  set.cases = find_cases(folder, options.teacher != nullptr, faults);
  Description description;
  if_present("dataset.json", [&](const fs::path& path) { description = read_description(path); });
  std::vector<CaseFacts> facts;
  for (Case& one : set.cases) {
    one.ignored_label = description.labels.ignored;
    one.coordinates = description.labels.coordinates;
    one.vessel_labels = description.labels.classes.vessels;
    noting_faults(one.name, [&] {
      if (one.kind == LabelKind::taught)
        one.generated_lumen =
            std::make_shared<PackedMask>(options.teacher(io::read_volume(one.image)));
      facts.push_back(examine(one, set.warnings, options.needs_vessels));
      noting_doubts(one.name, [&] {
        about(one.label.native(),
              [&] { description.labels.classes.expect_declared(facts.back().label_values); });
      });
    });
  }
  if (options.needs_vessels && !facts.empty() && facts.size() == set.cases.size() &&
      std::ranges::none_of(facts, &CaseFacts::has_vessel)) {
    faults["labelsTr"].emplace_back("no label marks a vessel; vessels must be non-zero");
  }
  if (faults.empty() && options.needs_vessels && !description.labels.names_vessels)
    noting_doubts("dataset.json", [&] { expect_one_class(facts, description.labels); });
  if (facts.size() == set.cases.size() && !options.has_modality)
    noting_doubts("imagesTr", [&] { expect_one_modality(facts, set.cases, description.says_ct); });
  if (faults.empty()) treat_thin_labels(set, facts, folder);
  if_present("splits_final.json",
             [&](const fs::path& path) { set.folds = listed_folds(path, set.cases, faults); });
  if (!faults.empty()) fail_with(faults, folder);

  make_folds(set, folder);
  set.spacing = median_spacing(facts);
  // MR's percentiles suit any intensities.
  const bool is_ct =
      description.says_ct || 2 * count_of(models::Modality::ct, facts) > std::ssize(facts);
  set.modality = is_ct ? models::Modality::ct : models::Modality::mr;
  note_generated(set, folder);
  return set;
}

}  // namespace dtunet::train
