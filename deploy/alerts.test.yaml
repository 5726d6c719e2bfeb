# promtool test rules deploy/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a worker that is catching up, and one that is idle, raise nothing
    interval: 1m
    input_series:
      - {series: stream_fs_ready, values: 0x3 1x56}
      - {series: stream_fs_memory_paused, values: 0x60}
      - {series: 'stream_fs_lag{partition="0"}', values: 900000-1000x60}
      - {series: 'stream_fs_events_total{partition="0"}', values: 0+1000x60}
      - {series: 'stream_fs_rejections_total{partition="0"}', values: 0+1x60}
      - {series: 'stream_fs_events_total{partition="1"}', values: 7x60}
      - {series: 'stream_fs_rejections_total{partition="1"}', values: 7x60}
      - {series: 'stream_fs_unsnapshotted_seconds{partition="0"}', values: 0+60x60}
      - {series: 'stream_fs_restores_total{partition="0"}', values: 1x60}
      - {series: 'stream_fs_reduct_size{dataset="unlabelled"}', values: 0x60}
      - {series: stream_fs_alerts_topic_usable, values: 0x3 1x56}
      - {series: 'stream_fs_unpublished_alerts_total{partition="0"}', values: 0x60}
      - {series: 'stream_fs_late_labels_total{dataset="loans"}', values: 0+10x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 50m, exp_samples: []}

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - {series: stream_fs_ready, values: 0x60}
      - {series: stream_fs_memory_paused, values: 1x60}
      - {series: 'stream_fs_lag{partition="0"}', values: 200000x60}
      - {series: 'stream_fs_events_total{partition="0"}', values: 0x60}
      - {series: 'stream_fs_rejections_total{partition="0"}', values: 0+1x60}
      - {series: 'stream_fs_unsnapshotted_seconds{partition="0"}', values: 30000+60x60}
      - {series: 'stream_fs_restores_total{partition="0"}', values: 0+1x60}
      - {series: 'stream_fs_reduct_size{dataset="loans"}', values: 3x10 0x50}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 50m
        exp_samples: [{labels: "{}", value: 7}]

  - name: each trouble of a dataset raises its alert, for that dataset
    interval: 1m
    input_series:
      - {series: stream_fs_ready, values: 1x60}
      - {series: stream_fs_alerts_topic_usable, values: 0x60}
      - {series: 'stream_fs_set_aside{dataset="clicks"}', values: 1x60}
      - {series: 'stream_fs_alerts_raised{dataset="loans", kind="column-missing"}', values: 2x60}
      - {series: 'stream_fs_late_labels_total{dataset="loans"}', values: 0+600x60}
    promql_expr_test:
      - expr: count by (alertname, dataset, kind) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="StreamFSAlertsNotPublished"}', value: 1}
          - {labels: '{alertname="StreamFSDatasetSetAside", dataset="clicks"}', value: 1}
          - {labels: '{alertname="StreamFSDataAlert", dataset="loans", kind="column-missing"}', value: 1}
          - {labels: '{alertname="StreamFSLabelsLate", dataset="loans"}', value: 1}

  - name: skill that halves is told, unless there was hardly any
    interval: 5m
    input_series:
      - {series: stream_fs_ready, values: 1x400}
      - {series: 'stream_fs_skill{dataset="fell"}', values: 0.6x300 0.2x100}
      - {series: 'stream_fs_skill{dataset="dipped"}', values: 0.6x300 0.5x100}
      - {series: 'stream_fs_skill{dataset="noise"}', values: 0.04x300 0.01x100}
    promql_expr_test:
      - expr: count by (alertname, dataset) (ALERTS{alertstate="firing"})
        eval_time: 28h
        exp_samples: [{labels: '{alertname="StreamFSSkillHalved", dataset="fell"}', value: 1}]

  - name: no worker at all
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamFSNoWorker"}', value: 1}]
