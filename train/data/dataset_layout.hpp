#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "train/data/dataset.hpp"

// Which files and folds a data set's cases belong to. No volume is read here.
namespace dtunet::train {

/// What is wrong, by the case or file that it concerns.
using Faults = std::map<std::string, std::vector<std::string>>;

/// The cases that have an image and a label or centerline, by name. Others go into `faults`, unless
/// they lack only a label and there is a teacher.
std::vector<Case> find_cases(const std::filesystem::path& folder, bool has_teacher, Faults& faults);

/// The folds of a splits file. A case that is in `faults` already is not also called unknown.
std::vector<Split> listed_folds(const std::filesystem::path& path, const std::vector<Case>& cases,
                                Faults& faults);

/// Five folds, or one a case if there are fewer. A single case is not validated.
std::vector<Split> dealt_folds(const std::vector<Case>& cases);

}  // namespace dtunet::train
