// planguard in a root folder with musl and BusyBox and no glibc, as in Alpine's images.
import { expect, test } from 'vitest';
import { createSandbox, installed, isRoot, planguardBin, toolsFolder } from '../support/sandbox.js';
import { KEYS, startInTerminal } from '../support/terminal.js';

const ENTER = `
set -e; root=$1 box=$2 program=$3; shift 3
mount --bind "$root" "$root"; mount -t tmpfs tmpfs "$root/tmp"
for folder in /proc /dev "$box" "$program"; do mkdir -p "$root$folder"; mount --rbind "$folder" "$root$folder"; done
chown -R 65534:65534 "$box"; [ ! -t 0 ] || chown 65534 "$(tty)"
exec chroot --userspec=65534:65534 "$root" /usr/bin/env PATH=/usr/bin:/bin sh -c 'cd "$0" && exec "$@"' "$box/work" "$@"`;

test.runIf(isRoot && process.arch === 'x64')('a terminal run refuses, flips, diffs and rewinds on musl', async () => {
  const box = createSandbox({ root: true, files: { 'a.txt': 'a\n', '../home/.netrc': 'secret\n' } });
  box.rules('[[deny]]\ncommand = "id"');
  box.env.PATH += ':/usr/sbin';
  const inRoot = (...argv) => [
    ...['unshare', '--mount', '--net', 'bash', '-c', ENTER, 'enter'],
    ...[`${toolsFolder}/musl`, box.folder, installed, ...argv],
  ];
  const doctor = await box.run(inRoot(planguardBin, 'doctor'));
  expect(doctor.status, doctor.stdout + doctor.stderr).toBe(0);

  const term = startInTerminal(box, inRoot(planguardBin, '--', 'sh'));
  let count = 0;
  const send = async (line) => {
    const mark = new RegExp(`^#${++count} (\\d+)$`, 'm');
    term.type(`(${line}); echo "#${count} $?"\r`);
    await term.waitFor(mark);
    return Number(mark.exec(term.text())[1]);
  };
  await term.waitFor('work $');
  expect([await send('/bin/cat a.txt'), await send('/bin/rm a.txt'), await send('/bin/id')]).toEqual([0, 1, 126]);
  expect([await send('echo b > a.txt'), await send('/bin/cat ~/.netrc')]).toEqual([1, 1]);
  term.resize(60, 20);
  await term.waitForMode('plan');
  expect(await send('test "$(stty size)" = "19 60"')).toBe(0);
  term.type(KEYS.flip);
  await term.waitForMode('agent');
  expect([await send('sed -i s/a/b/ a.txt'), box.read('a.txt')]).toEqual([0, 'b\n']);
  term.type(KEYS.panel);
  await term.waitFor('Esc close');
  term.type('d');
  await term.waitFor(/-a\n \+b/);
  term.type('q');
  await term.waitFor((text) => !text.includes('Diff'));
  term.type('exit 3\r');
  expect((await term.done).status).toBe(3);
  await box.run(inRoot(planguardBin, 'rewind', '--yes'));
  expect(box.read('a.txt')).toBe('a\n');
});
