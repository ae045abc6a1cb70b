// A terminal emulator's screen as a picture.
const [WIDTH, HEIGHT, MARGIN] = [8.4, 18, 14];
const [FOREGROUND, BACKGROUND] = ['#d4d4d4', '#16181d'];
/** For signs that common fonts lack. */
const LOOKALIKES = { '⎿': '└', '⏵': '▸' };
// biome-ignore format: a table
const PALETTE = [
  '#16181d', '#d9534f', '#5fb865', '#e0b341', '#3b74d9', '#b567ce', '#3fb6c6', '#d4d4d4',
  '#6b7280', '#f47067', '#7ee787', '#f2cc60', '#6cb6ff', '#dcbdfb', '#76e3ea', '#ffffff',
];

function colourOf(value, isRgb, fallback) {
  if (isRgb) return `#${value.toString(16).padStart(6, '0')}`;
  if (value < 16) return PALETTE[value] ?? fallback;
  const cube = [36, 6, 1].map((step) => Math.floor((value - 16) / step) % 6).map((level) => level && 55 + 40 * level);
  return `rgb(${value < 232 ? cube : Array(3).fill(8 + 10 * (value - 232))})`;
}

/** Neighbouring cells of one look. Outside ASCII fonts differ in width, so each such character is placed alone. */
function runsOf(line, columns) {
  const runs = [];
  for (let column = 0; column < columns; column++) {
    const cell = line.getCell(column);
    if (cell.getWidth() === 0) continue;
    const colours = [
      colourOf(cell.getFgColor(), cell.isFgRGB(), FOREGROUND),
      colourOf(cell.getBgColor(), cell.isBgRGB(), BACKGROUND),
    ];
    const [fill, behind] = cell.isInverse() ? colours.reverse() : colours;
    const look = `fill="${fill}"${cell.isBold() ? ' font-weight="bold"' : ''}${cell.isDim() ? ' opacity=".6"' : ''}`;
    const [text, last] = [LOOKALIKES[cell.getChars()] ?? (cell.getChars() || ' '), runs.at(-1)];
    const joins = last?.look === look && last.behind === behind && /^(?:[ -~]+|─+)$/.test(last.text + text);
    if (joins) Object.assign(last, { text: last.text + text, cells: last.cells + 1 });
    else runs.push({ column, cells: cell.getWidth(), text, look, behind });
  }
  return runs;
}

export function svgOf(emulator) {
  const buffer = emulator.buffer.active;
  const shapes = Array.from({ length: emulator.rows }, (_, row) =>
    runsOf(buffer.getLine(buffer.baseY + row), emulator.cols)
      .map(({ column, cells, text, look, behind }) => {
        const [x, y, width] = [(MARGIN + column * WIDTH).toFixed(1), MARGIN + row * HEIGHT, (cells * WIDTH).toFixed(1)];
        const escaped = text.replace(/[<&>]/g, (sign) => `&#${sign.charCodeAt(0)};`).replaceAll(' ', '\xa0');
        const box =
          behind === BACKGROUND ? '' : `<rect x="${x}" y="${y}" width="${width}" height="${HEIGHT}" fill="${behind}"/>`;
        return box + (text.trim() && `<text x="${x}" y="${y + 14}" textLength="${width}" ${look}>${escaped}</text>`);
      })
      .join(''),
  );
  const size = `width="${Math.ceil(emulator.cols * WIDTH + 2 * MARGIN)}" height="${emulator.rows * HEIGHT + 2 * MARGIN}"`;
  const font = `font-family="Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="14"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n<rect ${size} rx="8" fill="${BACKGROUND}"/>\n${shapes.join('\n')}\n</svg>\n`;
}
