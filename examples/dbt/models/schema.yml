version: 2

models:
  - name: orders
    description: The latest state of each order.
    config:
      persist_docs: {relation: true, columns: true}
    columns:
      - name: order_id
        description: The key of the merge.
        data_tests: [unique, not_null]
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [placed, shipped, returned]}
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: ref('customers'), field: customer_id}
