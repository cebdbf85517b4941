# Prometheus alerts for the metrics of `selfwatch serve`. The thresholds are the watched program's own settings: an
# alert says that one of its rules has reported a problem, whose report is in the program's output directory.
# Notices, which are true but expected, raise no alert.
#
# A problem that lasts is captured again after each cooldown, and for those seconds its rule is not "ongoing". Looking
# back a minute keeps the alert from flapping.
groups:
  - name: selfwatch
    rules:
      - alert: SelfwatchLeak
        expr: max without (severity) (max_over_time(selfwatch_incident_ongoing{kind="leak", severity="problem"}[1m])) == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} (pid {{ $labels.pid }}) on {{ $labels.instance }} leaks memory"
          description: "Its live memory keeps growing, or is near its limit. The leak report names the function."

      - alert: SelfwatchDescriptorOrThreadLeak
        expr: max without (severity) (max_over_time(selfwatch_incident_ongoing{kind=~"fd|thread", severity="problem"}[1m])) == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} (pid {{ $labels.pid }}) on {{ $labels.instance }} has a {{ $labels.kind }} leak"
          description: "Its descriptors or threads keep growing. The report says where they are made."

      - alert: SelfwatchDeadlock
        expr: max without (severity) (max_over_time(selfwatch_incident_ongoing{kind="deadlock", severity="problem"}[1m])) == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.program }} (pid {{ $labels.pid }}) on {{ $labels.instance }} is deadlocked"
          description: "Threads wait for each other. The deadlock report names the locks and their holders."

      - alert: SelfwatchStall
        expr: max without (severity) (max_over_time(selfwatch_incident_ongoing{kind="stall", severity="problem"}[1m])) == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.program }} (pid {{ $labels.pid }}) on {{ $labels.instance }} has stalled"
          description: "An event loop or a heartbeat has stopped. The stall report says where the thread is."

      # The time, and not increase(), since a process may crash before its first scrape.
      - alert: SelfwatchCrash
        expr: time() - selfwatch_last_crash_time_seconds < 600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.instance }} has crashed"
          description: "A process died of a fault, an abort or SIGKILL in the last ten minutes."

      - alert: SelfwatchOverload
        expr: max without (severity) (max_over_time(selfwatch_incident_ongoing{kind=~"cpu|alloc|contention", severity="problem"}[1m])) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} (pid {{ $labels.pid }}) on {{ $labels.instance }} is over its {{ $labels.kind }} threshold"
          description: "It has been for five minutes. The report names the function."

      - alert: SelfwatchRule
        expr: max without (severity) (max_over_time(selfwatch_incident_ongoing{kind="rule", severity="problem"}[1m])) == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} (pid {{ $labels.pid }}) on {{ $labels.instance }} has tripped the rule {{ $labels.rule }}"
          description: "A counter has crossed the value that the rule gives."
