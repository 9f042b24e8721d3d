const test = require('node:test');
const assert = require('node:assert/strict');
const { titleCase } = require('../src/words');

const SMALL = ['a', 'an', 'and', 'of', 'the', 'in', 'on', 'to'];
const capital = (word) => word[0].toUpperCase() + word.slice(1);

test('title lowers each small word in the middle', () => {
  for (const word of SMALL) assert.equal(titleCase(`cats ${word} dogs`), `Cats ${word} Dogs`);
});

test('title lowers small words given in capitals', () => {
  assert.equal(titleCase('KING OF The HILL'), 'King of the Hill');
});

test('title capitalises a small first or last word', () => {
  for (const word of SMALL) {
    assert.equal(titleCase(`${word} cats`), `${capital(word)} Cats`);
    assert.equal(titleCase(`cats ${word}`), `Cats ${capital(word)}`);
    assert.equal(titleCase(word), capital(word));
  }
});

test('title goes by position when a word repeats', () => {
  assert.equal(titleCase('on and on and on'), 'On and on and On');
});

test('title capitalises other short words', () => {
  assert.equal(titleCase('tea for two at noon or so'), 'Tea For Two At Noon Or So');
});

test('title capitalises words that only contain a small word', () => {
  assert.equal(titleCase('one theory into another often'), 'One Theory Into Another Often');
});

test('title finds the first and last word inside spaces', () => {
  assert.equal(titleCase('  the road  to go on '), '  The Road  to Go On ');
});

test('title finds the first and last word inside punctuation', () => {
  assert.equal(titleCase('"the stuff of dreams to build on!"'), '"The Stuff of Dreams to Build On!"');
});

test('title of nothing', () => {
  assert.equal(titleCase(''), '');
});
