import type { Command } from 'commander';

export function addBtwCommands(_program: Command): void {}
