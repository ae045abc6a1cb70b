import { expect, test } from 'vitest';
import { withoutRandomParts } from '../../src/policy/random-names.ts';

test.each([
  ['session-0b9f3c2e-41aa-4c1d-9e0b-7d2f5a6c8e11.json', 'session-*.json'],
  ['tmp.Xk3pQ9zLw2', 'tmp*'],
  ['tmpab_kqzxe.txt', 'tmp*.txt'],
  ['debug-2026-03-14T09_26_53_589Z.log', 'debug-*.log'],
  ['go-build2841957301', 'go-build*'],
  ['ssh-kP4xTq', 'ssh-*'],
  ['9f86d081884c', '*'],
])('%s is made up', (name, glob) => expect(withoutRandomParts(name)).toBe(glob));

test.each([
  '.config',
  'python3.11',
  'base64url',
  'XMLParser',
  'known_hosts',
  'JetBrains',
  'x86_64',
  'IntelliJIdea2024',
  'tmux-1000',
  'log4j2.xml',
  'macOS',
  'k8sconfig',
  'ec2metadata',
])('%s is not', (name) => expect(withoutRandomParts(name)).toBe(name));
