# docs/operations.md says what to do about each alert. Every worker reports the whole deployment, hence `max by (job)`.
groups:
  - name: adtide-freshness
    rules:
      - alert: AdtideDown
        expr: up{job="adtide"} == 0 or absent(up{job="adtide"})
        for: 1m
        labels: {severity: critical}
        annotations: {summary: A worker does not answer.}

      - alert: AdtideDatabaseAway
        expr: min by (job) (adtide_database_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: A worker cannot use the database.}

      - alert: AdtideKafkaAway
        expr: min by (job) (adtide_lag_known and adtide_database_up == 1) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: A worker cannot read the lag from Kafka.}

      - alert: AdtideNotWorking
        expr: sum by (job) (max by (job, state) (adtide_state{state=~"stalled|stopped"})) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A stage is stalled or stopped.}

      - alert: AdtideFallingBehind
        expr: |
          max by (job) (adtide_ingest_lag_seconds) > 60
          and max by (job) (delta(adtide_ingest_lag_seconds[5m])) > 0
          and max by (job) (adtide_state{state="lagging"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Ingest is over a minute behind and is not catching up.}

      - alert: AdtideAnswersStale
        expr: |
          max by (job, learner) (adtide_learner_lag_seconds) > 300
          or max by (job, learner) (adtide_answers_waiting_seconds) > 900
        for: 10m
        labels: {severity: warning}
        annotations: {summary: A learner or its publishing is minutes behind.}

      - alert: AdtideRecordsLost
        # Not `increase`: records are mostly lost while no worker is there to be scraped.
        expr: max by (job) (adtide_lost_records_total) > max by (job) (max_over_time(adtide_lost_records_total[30d] offset 1h))
        labels: {severity: critical}
        annotations: {summary: Kafka deleted records before they were read.}

  - name: adtide-tracking
    rules:
      - alert: AdtideInputSilent
        expr: time() - max by (job, kind) (adtide_last_event_timestamp_seconds{kind!="backfill"}) > 900
        labels: {severity: warning}
        annotations: {summary: An input has been silent for 15 minutes.}

      - alert: AdtideNoClickEver
        expr: |
          max by (job) (adtide_last_event_timestamp_seconds{kind="search"})
          unless max by (job) (adtide_last_event_timestamp_seconds{kind="click"})
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Live searches are counted, but no live click ever was."}

      - record: job:adtide_clicks_per_search:rate15m
        expr: |
          max by (job) (rate(adtide_clicks_total[15m])) / (max by (job) (rate(adtide_searches_total[15m])) > 1)
          unless time() - max by (job) (adtide_last_event_timestamp_seconds{kind="backfill"}) < 900

      - alert: AdtideClickRateJumped
        expr: |
          abs(log2(
            job:adtide_clicks_per_search:rate15m
            / quantile_over_time(0.5, job:adtide_clicks_per_search:rate15m[6h] offset 15m)
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Clicks per search have doubled or halved.}

      - alert: AdtideDeadLettersRising
        expr: |
          max by (job, cause) (rate(adtide_dead_letters_total[10m]))
          > on (job) group_left 0.01 * max by (job) (rate(adtide_searches_total[10m]) + rate(adtide_clicks_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 1% of the events are refused.}

  - name: adtide-quality
    rules:
      - alert: AdtideRankingWorseThanCounts
        expr: max by (job) (adtide_live_mrr{ranker="blend"}) < 0.95 * max by (job) (adtide_live_mrr{ranker="counts"})
        for: 30m
        labels: {severity: warning}
        annotations: {summary: The rankings predict clicks worse than plain counts do.}

      - alert: AdtideFineTunesRefused
        expr: |
          max by (job) (increase(adtide_fine_tunes_total{outcome="refused"}[1d])) >= 10
          and max by (job) (increase(adtide_fine_tunes_total{outcome="accepted"}[1d])) == 0
        labels: {severity: warning}
        annotations: {summary: Every fine-tune of the last day was refused.}

      - alert: AdtideHttpFailing
        expr: |
          sum by (job) (rate(adtide_http_requests_total{route=~"/v1/.*", status=~"5.."}[5m]))
          > 0.01 * sum by (job) (rate(adtide_http_requests_total{route=~"/v1/.*"}[5m]))
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Over 1% of the API's requests fail.}
