/* The two functions that sampling needs, to about seven digits, so that the agent need not load libm.
 * Context: signal. */
#pragma once
#include <stdint.h>

/* An exponentially distributed number with mean 1, from 64 random bits. */
double sw_exponential(uint64_t random);

/* 1 - e^-x: the chance that such a number is below x. */
double sw_chance_within(double x);
