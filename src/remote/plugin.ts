import type { PluginFactory } from '../broker/plugin.ts';

export const remotePlugin: PluginFactory = () => undefined;
