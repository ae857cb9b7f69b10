const assert = require('node:assert/strict');
const { test } = require('node:test');
const { addItem, subtotal, total } = require('../src/cart.js');

const tea = { sku: 'tea', price: 4.5 };
const mug = { sku: 'mug', price: 19.99 };

test('adding a product twice raises its quantity', () => {
  assert.deepEqual(addItem(addItem([], tea), tea, 2), [{ ...tea, quantity: 3 }]);
});

test('the subtotal counts every unit', () => {
  assert.equal(subtotal(addItem([], tea, 4)), 18);
});

test('the total is rounded to cents', () => {
  assert.equal(total(addItem([], mug, 3), 0.0825), 64.92);
});
