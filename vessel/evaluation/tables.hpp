#pragma once

#include <string>

#include "vessel/evaluation/study.hpp"

// A study for programs, for spreadsheets and for people. docs/evaluation.md gives the layouts.
namespace dtunet::vessel::evaluation {

std::string to_json(const Study& study);
std::string to_csv(const Study& study);
std::string to_text(const Study& study);

}  // namespace dtunet::vessel::evaluation
