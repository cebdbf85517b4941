#!/bin/bash
# Erlang starting thousands of processes and collecting their messages.
# programs: erl
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched erl -noshell -eval '
    Self = self(), End = erlang:monotonic_time(millisecond) + 1000 * list_to_integer(os:getenv("BUSY")),
    Round = fun Again() ->
        Jobs = [spawn(fun() -> Self ! lists:sum(lists:seq(1, 5000)) end) || _ <- lists:seq(1, 2000)],
        Sum = lists:sum([receive N -> N end || _ <- Jobs]),
        case erlang:monotonic_time(millisecond) < End of true -> Again(); false -> Sum end
    end,
    io:format("~p~n", [Round()]), halt().'
