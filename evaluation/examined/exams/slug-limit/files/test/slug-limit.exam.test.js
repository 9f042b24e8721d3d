const test = require('node:test');
const assert = require('node:assert/strict');
const { slugify } = require('../src/slug');

const slug = (text, maxLength) => slugify(text, { maxLength });

test('slug drops whole words from the end', () => {
  assert.equal(slug('Red fox jumps high', 17), 'red-fox-jumps');
  assert.equal(slug('Red fox jumps high', 12), 'red-fox');
  assert.equal(slug('Red fox jumps high', 6), 'red');
});

test('slug does not end in a hyphen', () => {
  assert.equal(slug('Red fox jumps', 8), 'red-fox');
  assert.equal(slug('Red fox jumps', 4), 'red');
});

test('slug keeps a word that ends at the limit', () => {
  assert.equal(slug('Red fox jumps', 7), 'red-fox');
  assert.equal(slug('Red fox jumps', 3), 'red');
});

test('slug does not skip a long word for a later short one', () => {
  assert.equal(slug('An enormous ox', 7), 'an');
});

test('slug cuts a first word that is too long', () => {
  assert.equal(slug('Extraordinary day', 5), 'extra');
  assert.equal(slug('Extraordinary', 12), 'extraordinar');
  assert.equal(slug('...Extraordinary day', 1), 'e');
});

test('slug with a limit of zero is empty', () => {
  assert.equal(slug('Red fox', 0), '');
});

test('slug that fits exactly is kept whole', () => {
  assert.equal(slug('Red fox jumps', 13), 'red-fox-jumps');
  assert.equal(slug('  Red,   fox -- jumps!!', 13), 'red-fox-jumps');
});

test('slug under the limit is kept whole', () => {
  assert.equal(slug('Red fox', 40), 'red-fox');
  assert.equal(slug('?!', 5), '');
});

test('slug without the option is not limited', () => {
  const text = 'Word '.repeat(60);
  const whole = Array(60).fill('word').join('-');
  assert.equal(slugify(text), whole);
  assert.equal(slugify(text, {}), whole);
});
