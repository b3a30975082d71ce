name: shop
profile: shop

flags:
  send_anonymous_usage_stats: false

vars:
  # Orders up to this day are loaded. A later day gives the incremental model and the snapshot something to merge.
  last_day: "2024-01-02"
