// An adapter for Next.js in the read-only modes. Turbopack writes only below its root, which a project's config may set.
module.exports = {
  name: 'planguard',
  modifyConfig: (config) => ({ ...config, outputFileTracingRoot: '/', turbopack: { ...config.turbopack, root: '/' } }),
};
