/** A new cart, with `quantity` more of the product. */
function addItem(items, product, quantity = 1) {
  if (!Number.isInteger(quantity) || quantity < 1) {
    throw new RangeError('The quantity must be a positive whole number.');
  }
  if (!items.some((item) => item.sku === product.sku)) return [...items, { ...product, quantity }];
  return items.map((item) => (item.sku === product.sku ? { ...item, quantity: item.quantity + quantity } : item));
}

/** What the items cost before tax. */
function subtotal(items) {
  return items.reduce((sum, item) => sum + item.price * item.quantity, 0);
}

/** What the customer pays. */
function total(items, taxRate = 0) {
  return subtotal(items) * (1 + taxRate);
}

module.exports = { addItem, subtotal, total };
