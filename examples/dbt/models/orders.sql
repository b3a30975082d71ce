{{ config(materialized='incremental', file_format='delta', incremental_strategy='merge', unique_key='order_id') }}

select * from {{ ref('latest_orders') }}
{% if is_incremental() %}
where updated_on > (select max(updated_on) from {{ this }})
{% endif %}
