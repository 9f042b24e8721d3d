const test = require('node:test');
const assert = require('node:assert/strict');
const { wrap } = require('../src/wrap');

test('wrap breaks a long word at the width', () => {
  assert.deepEqual(wrap('abcdefghijklm', 5), ['abcde', 'fghij', 'klm']);
  assert.deepEqual(wrap('abcdef', 5), ['abcde', 'f']);
});

test('wrap starts a long word on a new line', () => {
  assert.deepEqual(wrap('a bcdefghi', 6), ['a', 'bcdefg', 'hi']);
});

test('wrap carries on after the last piece', () => {
  assert.deepEqual(wrap('see abcdefgh to go on', 6), ['see', 'abcdef', 'gh to', 'go on']);
  assert.deepEqual(wrap('abcdefgh xyz', 6), ['abcdef', 'gh xyz']);
});

test('wrap moves on when the next word does not fit after the last piece', () => {
  assert.deepEqual(wrap('abcdefgh wxyz', 6), ['abcdef', 'gh', 'wxyz']);
});

test('wrap leaves no empty piece', () => {
  assert.deepEqual(wrap('abcdefgh', 4), ['abcd', 'efgh']);
  assert.deepEqual(wrap('abcdefgh x', 4), ['abcd', 'efgh', 'x']);
});

test('wrap does not break a word of exactly the width', () => {
  assert.deepEqual(wrap('a bcdef g', 5), ['a', 'bcdef', 'g']);
});

test('wrap starts each long word on a new line', () => {
  assert.deepEqual(wrap('abcde fghijk', 4), ['abcd', 'e', 'fghi', 'jk']);
});

test('wrap breaks a URL at the width and not at its punctuation', () => {
  assert.deepEqual(wrap('https://a.example/r-42', 10), ['https://a.', 'example/r-', '42']);
  assert.deepEqual(wrap('a/b-cdefg', 6), ['a/b-cd', 'efg']);
});

test('wrap at a width of one', () => {
  assert.deepEqual(wrap('ab c', 1), ['a', 'b', 'c']);
});
