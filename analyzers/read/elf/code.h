#pragma once
#include "analyzers/read/code.h"
