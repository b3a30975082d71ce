shop:
  target: local
  outputs:
    local:
      type: spark
      method: session
      # The session method requires a host, and does not use it.
      host: localhost
      schema: shop
