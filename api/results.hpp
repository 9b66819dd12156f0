#pragma once

#include "api/dtunet.h"
#include "vessel/evaluation/scores.hpp"
#include "vessel/graph/graph.hpp"

struct dtunet_graph {
  dtunet::vessel::Graph graph;
};

struct dtunet_scores {
  dtunet::vessel::evaluation::Scores scores;
};
