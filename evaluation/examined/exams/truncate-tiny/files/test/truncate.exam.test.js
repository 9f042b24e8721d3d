const test = require('node:test');
const assert = require('node:assert/strict');
const { truncate } = require('../src/wrap');

test('truncate just cuts at a limit of 1 or 2', () => {
  assert.equal(truncate('window', 1), 'w');
  assert.equal(truncate('window', 2), 'wi');
});

test('truncate just cuts at a limit of 3', () => {
  assert.equal(truncate('window', 3), 'win');
});

test('truncate to a limit of 0 is empty', () => {
  assert.equal(truncate('window', 0), '');
});

test('truncate has dots from a limit of 4', () => {
  assert.equal(truncate('window', 4), 'w...');
  assert.equal(truncate('window', 5), 'wi...');
});

test('truncate leaves text that fits', () => {
  assert.equal(truncate('ab', 2), 'ab');
  assert.equal(truncate('ab', 3), 'ab');
  assert.equal(truncate('', 0), '');
  assert.equal(truncate('window', 6), 'window');
});

test('truncate never goes over the limit', () => {
  for (let length = 0; length <= 8; length++) {
    for (let limit = 0; limit <= 8; limit++) {
      assert.equal(truncate('x'.repeat(length), limit).length, Math.min(length, limit));
    }
  }
});
