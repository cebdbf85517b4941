#include "agent/core/glibc/direct.h"
