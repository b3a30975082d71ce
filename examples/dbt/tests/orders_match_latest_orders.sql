-- The merged table has the same rows as a full computation.
(select * from {{ ref('orders') }} except all select * from {{ ref('latest_orders') }})
union all
(select * from {{ ref('latest_orders') }} except all select * from {{ ref('orders') }})
