/* The lowest level in each of the last few windows of time, and the shape that they make.
 * Pure. Context: watcher. */
#pragma once
#include "analyzers/detect/trend.h"

#define SW_FLOORS 16U

/* Zeroed, it has seen nothing, and the level before that was 0. */
struct sw_floors {
    uint64_t count;
    struct sw_trend_point points[SW_FLOORS];
};

void sw_floors_add(struct sw_floors *floors, struct sw_trend_point floor);

/* 0 is the newest. Here and below, `steps` is less than SW_FLOORS. */
struct sw_trend_point sw_floors_back(const struct sw_floors *floors, unsigned steps);

/* The lowest floor of the last `steps` windows. */
double sw_floors_lowest(const struct sw_floors *floors, unsigned steps);

/* About the standard deviation of a step. Neither a slope nor a few jumps add to it. */
double sw_floors_noise(const struct sw_floors *floors);

/* The last floor from which the level had yet to rise. */
struct sw_trend_point sw_floors_foot(const struct sw_floors *floors, unsigned steps);

/* The gain over `steps` windows. The first third's gain is capped by the pace of the other two. */
double sw_floors_gain(const struct sw_floors *floors, unsigned steps);

/* Whether the floors rose in each third, and are not slowing down, as far as `noise` lets one tell. */
bool sw_floors_rise_steadily(const struct sw_floors *floors, unsigned steps, double noise);
