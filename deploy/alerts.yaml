# Prometheus rules. For the Prometheus Operator, `groups` is the spec of a PrometheusRule.
groups:
  - name: stream-fs
    rules:
      - alert: StreamFSNoWorker
        expr: absent(stream_fs_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker answers. If they keep exiting, their last log line names the cause.

      - alert: StreamFSWorkerNotReady
        expr: stream_fs_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is waiting for Kafka, restoring or paused. Its /readyz says which."

      - alert: StreamFSPausedForMemory
        expr: stream_fs_memory_paused == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has paused for want of memory. Add memory or workers, or send a window, clear or drop."

      - alert: StreamFSFallingBehind
        expr: stream_fs_lag > 100000 and deriv(stream_fs_lag[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.partition }} is far behind, and is not catching up.

      - alert: StreamFSSnapshotOverdue
        # Not the snapshot's age, which also grows while a partition is idle.
        expr: stream_fs_unsnapshotted_seconds > 6 * 3600
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Partition {{ $labels.partition }} rests on old events that no snapshot holds, and they may expire.

      - alert: StreamFSRejectingEvents
        expr: >-
          rate(stream_fs_rejections_total[10m])
          > 0.01 * (rate(stream_fs_events_total[10m]) + rate(stream_fs_rejections_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.partition }} rejects over 1% of its messages. The dead letters say why.

      - alert: StreamFSRestoringOften
        expr: increase(stream_fs_restores_total[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.partition }} keeps losing its transactions and restoring.

      - alert: StreamFSReductEmptied
        expr: stream_fs_reduct_size == 0 and on (job, dataset) max_over_time(stream_fs_reduct_size[6h]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: No column explains the label of {{ $labels.dataset }} any more. Its newest update says why.

      - alert: StreamFSDatasetSetAside
        expr: stream_fs_set_aside == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dataset }} is set aside after an error, which the log names. Resume it or drop it."

      - alert: StreamFSAlertsNotPublished
        expr: (stream_fs_alerts_topic_usable == 0 and stream_fs_ready == 1) or increase(stream_fs_unpublished_alerts_total[30m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot publish alerts. Its log says why."

      - alert: StreamFSDataAlert
        # By dataset, so that it goes on firing when another worker takes the dataset over.
        expr: max by (job, dataset, kind) (stream_fs_alerts_raised) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dataset }} has raised {{ $labels.kind }}. `stream-fs watch --alerts` gives the figures."

      - alert: StreamFSSkillHalved
        # A fall over many windows is too slow for a dataset's own alerts.
        expr: >-
          max by (job, dataset) (stream_fs_skill)
          < 0.5 * (max by (job, dataset) (avg_over_time(stream_fs_skill[1d] offset 1d)) > 0.1)
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The reduct of {{ $labels.dataset }} predicts less than half as well as it did yesterday.

      - alert: StreamFSLabelsLate
        expr: sum by (job, dataset) (rate(stream_fs_late_labels_total[15m])) > 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Over one event a second names a row that {{ $labels.dataset }} does not hold. A longer wait may help.
