{% snapshot order_history %}
{{ config(file_format='delta', unique_key='order_id', strategy='check', check_cols=['status']) }}

select order_id, status from {{ ref('orders') }}
{% endsnapshot %}
