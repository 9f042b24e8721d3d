const test = require('node:test');
const assert = require('node:assert/strict');
const { plural } = require('../src/words');

const many = (...words) => words.map((word) => plural(word, 3));

test('plural adds es after x and ch', () => {
  assert.deepEqual(many('box', 'tax', 'match', 'branch'), ['boxes', 'taxes', 'matches', 'branches']);
});

test('plural adds es after s, sh and z', () => {
  assert.deepEqual(many('bus', 'class', 'dish'), ['buses', 'classes', 'dishes']);
  assert.deepEqual(many('buzz', 'waltz'), ['buzzes', 'waltzes']);
});

test('plural turns y after a consonant into ies', () => {
  assert.deepEqual(many('category', 'city', 'mystery'), ['categories', 'cities', 'mysteries']);
});

test('plural keeps y after a vowel', () => {
  assert.deepEqual(many('day', 'key', 'toy', 'guy'), ['days', 'keys', 'toys', 'guys']);
});

test('plural adds a plain s to other words', () => {
  assert.deepEqual(many('month', 'graph', 'topic'), ['months', 'graphs', 'topics']);
  assert.deepEqual(many('exam', 'chair', 'size'), ['exams', 'chairs', 'sizes']);
  assert.deepEqual(many('photo', 'roof'), ['photos', 'roofs']);
});

test('plural of one is unchanged', () => {
  for (const word of ['box', 'city', 'match']) assert.equal(plural(word, 1), word);
});

test('plural of none follows the rules', () => {
  assert.equal(plural('fox', 0), 'foxes');
  assert.equal(plural('entry', 0), 'entries');
});
