{{ config(materialized='table', file_format='parquet', partition_by='country') }}

select name, sum(amount) as amount, country
from {{ ref('orders') }} join {{ ref('customers') }} using (customer_id)
where status != 'returned'
group by name, country
