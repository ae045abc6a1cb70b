import type { PluginFactory } from '../broker/plugin.ts';

export const checkpointsPlugin: PluginFactory = () => undefined;
