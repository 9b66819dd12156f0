#pragma once

// All of autograd, for a program that wants one include. docs/tutorial.md is the way in.

#include "autograd/arithmetic.hpp"
#include "autograd/convolution.hpp"
#include "autograd/gradient_check.hpp"
#include "autograd/graphviz.hpp"
#include "autograd/losses.hpp"
#include "autograd/norm.hpp"
#include "autograd/pooling.hpp"
#include "autograd/shapes.hpp"
#include "autograd/simple_skeleton.hpp"
#include "autograd/soft_skeleton.hpp"
#include "autograd/softmax.hpp"
#include "autograd/values.hpp"
#include "autograd/variable.hpp"
