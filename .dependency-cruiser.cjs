const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycles', 'Modules form layers.', {}, { circular: true }),
    forbid('libs-below-apps', 'Apps import libs, never the reverse.', { path: '^libs/' }, { path: '^apps/' }),
    forbid(
      'through-the-index',
      "A lib's index.ts is its whole interface.",
      { path: '^(libs/[^/]+|apps)/' },
      { path: '^libs/', pathNot: ['^$1/', '^libs/[^/]+/index\\.ts$'] },
    ),
    forbid(
      'broker-knows-no-protocol',
      'Protocols and stores are plugged into the broker from outside.',
      { path: '^libs/(broker|routing|swim)/' },
      { path: '^libs/(amqp.*|mqtt|http-.*|network|federation|store|node)/' },
    ),
    forbid(
      'core-does-no-io',
      'The core gets clock, network and store as arguments, so that it can be simulated.',
      { path: '^libs/(amqp|body|broker|routing|federation|message|swim)/' },
      { path: '^(node:)?(fs|net|tls|http|https|timers|child_process)$|^(node:)?(fs|timers)/|^libs/(network|store)/' },
    ),
    forbid(
      'http-is-not-imported',
      "An import of node:http loads Node's WebSocket client, at 5 MB for each node. Use process.getBuiltinModule.",
      { path: '^libs/' },
      { dependencyTypes: ['core'], path: '^(node:)?http$' },
    ),
    forbid('no-dev-dependencies', 'Users do not install these.', {}, { dependencyTypes: ['npm-dev'] }),
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsConfig: { fileName: 'tsconfig.json' } },
};
