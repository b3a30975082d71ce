{{ config(materialized='view') }}

select * from {{ ref('order_events') }}
where updated_on <= date '{{ var("last_day") }}'
qualify row_number() over (partition by order_id order by updated_on desc) = 1
