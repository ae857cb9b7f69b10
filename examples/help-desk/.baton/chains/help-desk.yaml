description: Three peers who pass a customer to one another
start: front-desk
variables: { shop: the tea shop }
steps:
  front-desk: {}
  orders: {}
  returns: {}
