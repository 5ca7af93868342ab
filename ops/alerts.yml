# Prometheus alert rules. docs/operating/monitoring.md says what to do about each.
groups:
  - name: berth
    rules:
      - alert: BerthDestroyStuck
        expr: berth_stuck_destroys > 0
        labels: {severity: warning}
        annotations:
          summary: A destroy has passed its kill timeout; see berth ps --stuck
      - alert: BerthDestroyStuckLong
        expr: berth_stuck_age_seconds > 1800
        labels: {severity: critical}
        annotations:
          summary: A destroy has been stuck for over 30 minutes
      - alert: BerthGpuQuarantined
        expr: berth_gpus{state="quarantined"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A GPU is quarantined; see berth gpus
      - alert: BerthGpuDrained
        expr: berth_gpus{state="drained"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A GPU is drained; see berth gpus
      - alert: BerthGpuIdle
        expr: berth_gpu_idle_seconds > 7200
        labels: {severity: warning}
        annotations:
          summary: A job has left its GPUs unused for over 2 hours; see berth gpus
      - alert: BerthLeftovers
        expr: berth_leftovers > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The sweep cannot remove something; see berth doctor
      - alert: BerthDyingCgroups
        expr: berth_dying_memory_cgroups > 20000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Dying memory cgroups pile up in spite of reclaim
      - alert: BerthLedgerUnwritable
        expr: berth_ledger_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The ledger cannot be written, so nothing launches
      - alert: BerthTemporalUnreachable
        expr: berth_temporal_reachable == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The node cannot reach Temporal, so nothing launches
      - alert: BerthWorkerDown
        expr: up{job="berth"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The worker does not answer, so nothing is cleaned up
