/* The two functions that sampling needs, to about seven digits, so that the agent need not load libm.
 * Context: signal. */
#pragma once
#include <stdint.h>

/* An exponentially distributed number with mean 1, from 64 random bits. */
double sw_exponential(uint64_t random);

/* 1 - e^-x: the chance that such a number is below x. */
double sw_chance_within(double x);

/* sw_draw_gap and sw_sample_weight leave the thread's floating-point state as it was, so hooks may call them.
 */

/* The bytes to the next sample, at least 1. */
uint64_t sw_draw_gap(uint64_t mean_gap, uint64_t random);

/* The bytes that a sampled block of this size stands for. */
uint64_t sw_sample_weight(uint64_t size, uint64_t mean_gap);
