import type { PluginFactory } from '../broker/plugin.ts';

export const scratchPlugin: PluginFactory = () => undefined;
