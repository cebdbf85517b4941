/* Context: tool. */
#pragma once
#include "analyzers/report/page.h"
