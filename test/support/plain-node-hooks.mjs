// Lets Node load the tests' .ts files, which name each other as .js. Import those dynamically, after this file.
import { registerHooks } from 'node:module';

registerHooks({
  resolve(specifier, context, next) {
    const isSibling = context.parentURL?.endsWith('.ts') && specifier.startsWith('./');
    return next(isSibling ? specifier.replace(/\.js$/, '.ts') : specifier, context);
  },
});
