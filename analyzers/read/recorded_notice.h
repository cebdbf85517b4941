/* Whether a stored incident is a notice. Context: tool. */
#pragma once
#include "agent/abi/incidents.h"
#include "agent/abi/notices.h"

/* An enum sw_notice. Recordings from before there were notices have captures that were asked for too. */
static inline uint32_t sw_recorded_notice(unsigned kind, uint32_t stored)
{
    return kind == SW_INCIDENT_MANUAL ? SW_NOTICE_REQUESTED : stored;
}
