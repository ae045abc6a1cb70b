/** Edits needed to turn one word into another; swapping two neighbours is one. */
function distance(from: string, to: string): number {
  const rows: number[][] = [];
  const cell = (i: number, j: number): number => (i < 0 || j < 0 ? Math.max(i, j) + 1 : (rows[i]?.[j] as number));
  for (let i = 0; i < from.length; i++) {
    const row: number[] = [];
    rows.push(row);
    for (let j = 0; j < to.length; j++) {
      const swapped =
        i > 0 && j > 0 && from[i] === to[j - 1] && from[i - 1] === to[j] ? cell(i - 2, j - 2) + 1 : Infinity;
      row.push(
        Math.min(cell(i - 1, j) + 1, cell(i, j - 1) + 1, cell(i - 1, j - 1) + Number(from[i] !== to[j]), swapped),
      );
    }
  }
  return cell(from.length - 1, to.length - 1);
}

/** A sentence that follows "unknown ...": the nearest choice, or all of them. */
export function suggestion(given: string, choices: readonly string[]): string {
  const word = given.trim().toLowerCase().slice(0, 64);
  const [nearest] = choices
    .map((choice) => ({ choice, edits: distance(word, choice.toLowerCase()) }))
    .filter(({ choice, edits }) => edits <= Math.max(1, Math.floor(choice.length / 3)))
    .sort((a, b) => a.edits - b.edits);
  return nearest ? `Did you mean "${nearest.choice}"?` : `Use one of: ${choices.join(', ')}.`;
}
