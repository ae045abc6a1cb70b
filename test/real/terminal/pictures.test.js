/** @module-tag terminal-timing */
// The run that the manual's pictures show. With PICTURES=docs in the environment it writes them anew.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { KEYS } from '../../support/terminal.js';
import { setUpAgent } from '../support/harness.js';
import { svgOf } from './svg.js';

test('Claude Code is refused, and the status line and the panel tell why', async () => {
  const agent = await setUpAgent('claude', { files: { 'src/cart.js': 'export const tax = 0.19;\n' } });
  const terminal = await agent.interactive({ columns: 96, rows: 32 });
  const save = (name) =>
    process.env.PICTURES && writeFileSync(join(process.env.PICTURES, name), svgOf(terminal.emulator));
  agent.model.add(
    { read: 'src/cart.js' },
    { edit: 'src/cart.js', from: '0.19', to: '0.21' },
    { shell: 'git commit -am "Raise the tax rate"' },
    { text: 'Plan mode refused both. The change is one line in src/cart.js: shall I make it once you flip the mode?' },
  );
  await terminal.send('The tax rate is now 21%. What has to change?', () => agent.model.requests.length > 0);
  await terminal.waitFor(/Plan mode refused[\s\S]*✻/);
  await terminal.waitFor(() => /blocked: run git commit/.test(terminal.statusLine()));
  save('screen.svg');
  terminal.type(KEYS.panel);
  await terminal.waitFor('Esc close');
  save('panel.svg');
  expect(terminal.text()).toContain('commands that start with git commit');
  expect(agent.box.read('src/cart.js')).toContain('0.19');
});
