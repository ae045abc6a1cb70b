import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CharacterReader, shortSize, UNFINISHED } from '../../src/terminal/characters.ts';
import { unicodeWidths } from '../../src/terminal/libraries.ts';
import { Output } from '../../src/terminal/sequences.ts';

function fill(output, bytes) {
  output.dropBefore(output.length);
  output.append(Buffer.from(bytes));
  return output;
}

test('each short character is recalled with its own width and size, and never before it was read', () => {
  const [reader, output] = [new CharacterReader(), new Output()];
  const wrong = [];
  for (let codePoint = 0xae; codePoint <= 0xffff; codePoint++) {
    if (codePoint >= 0xd800 && codePoint <= 0xdfff) continue;
    const word = fill(output, String.fromCodePoint(codePoint)).wordAt(0);
    const found = [reader.recall(word), reader.read(output, 0), shortSize(output.bytes[0]), reader.recall(word)];
    const expected = [0, output.length, output.length, unicodeWidths().wcwidth(codePoint)];
    if (found.join() !== expected.join()) wrong.push(codePoint);
  }
  expect(wrong).toEqual([]);
});

test('a character has the same width wherever it is cut, and its pieces are not recalled', () => {
  const output = new Output();
  fc.assert(
    fc.property(fc.constantFrom('é', '─', '名', '😀', '\u0301'), fc.nat(), (character, place) => {
      const [reader, bytes] = [new CharacterReader(), Buffer.from(character)];
      const cut = 1 + (place % (bytes.length - 1));
      for (const piece of [bytes.subarray(0, cut), bytes.subarray(cut)]) {
        expect(reader.read(fill(output, piece), 0)).toBe(piece.length);
        expect(reader.recall(output.wordAt(0))).toBe(0);
        const isLast = piece.byteOffset > bytes.byteOffset;
        expect(reader.width).toBe(isLast ? unicodeWidths().wcwidth(character.codePointAt(0)) : UNFINISHED);
      }
    }),
    { seed: 9 },
  );
});
