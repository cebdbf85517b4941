/* The variables that tell an action's command about its incident. They are no settings, and reach any
 * selfwatch or agent that the command starts. */
#pragma once

#define SW_FACTS(X) \
    X(KIND) X(RULE) X(PID) X(PROGRAM) X(SUMMARY) X(INCIDENT) X(REPORT) X(REPORT_JSON) X(SEVERITY)

#define SW_FACT_ID(name) SW_FACT_##name,
enum sw_fact { SW_FACTS(SW_FACT_ID) SW_FACT_COUNT };

#define SW_FACT_VARIABLE(name) "SELFWATCH_" #name
#define SW_FACT_LISTED(name) "," SW_FACT_VARIABLE(name)
/* Each name has a comma before it. */
#define SW_FACT_VARIABLES SW_FACTS(SW_FACT_LISTED)
