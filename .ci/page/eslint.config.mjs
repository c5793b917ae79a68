import js from '@eslint/js';
import globals from 'globals';

export default [js.configs.recommended, {
  languageOptions: { globals: globals.browser },
  rules: {
    curly: 'error',
    eqeqeq: 'error',
    'no-shadow': 'error',
    'prefer-const': 'error',
    // Names and bodies must stay text.
    'no-restricted-properties': ['error', { property: 'innerHTML' }, { property: 'outerHTML' }, { property: 'insertAdjacentHTML' }],
  },
}];
